//! A model's weights, from either file format.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use parking_lot::Mutex;
use safetensors::tensor::Metadata;

use crate::error::{Error, Result};

const WORD_TABLE: &str = "embeddings.word_embeddings.weight";

/// Gives the tensors by their names inside the encoder, as f32.
pub fn open(path: &Path) -> Result<VarBuilder<'static>> {
    let weights = if is_safetensors(path) {
        // SAFETY: the mapping is only read, and only while the model loads. Downloads replace files by renaming.
        unsafe { VarBuilder::from_mmaped_safetensors(&[path], DType::F32, &Device::Cpu) }
    } else {
        VarBuilder::from_pth(path, DType::F32, &Device::Cpu)
    };
    let weights = weights.map_err(|error| Error::file(path, error))?;
    // A checkpoint saved with a task head keeps the encoder under this prefix.
    Ok(if weights.contains_tensor(WORD_TABLE) { weights } else { weights.pp("bert") })
}

fn is_safetensors(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "safetensors")
}

/// The vector of each token. It is most of a multilingual model and few rows are ever used, so it stays on disk
/// where the format allows. Rows are read, not mapped: a mapping soon counts the whole table as resident.
pub enum WordTable {
    OnDisk { file: Mutex<File>, start: u64, width: usize, dtype: DType },
    Loaded(Tensor),
}

impl WordTable {
    pub fn open(path: &Path, weights: &VarBuilder, shape: [usize; 2]) -> Result<Self> {
        if is_safetensors(path) {
            let mut file = File::open(path).map_err(|error| Error::file(path, error))?;
            let (data_start, header) = read_header(&mut file).map_err(|error| Error::file(path, error))?;
            let name = format!("{}.{WORD_TABLE}", weights.prefix());
            if let Some(table) = header.info(name.trim_start_matches('.')).filter(|table| table.shape == shape) {
                let (start, dtype) = (data_start + table.data_offsets.0 as u64, table.dtype.try_into()?);
                return Ok(Self::OnDisk { file: Mutex::new(file), start, width: shape[1], dtype });
            }
        }
        Ok(Self::Loaded(weights.get(&shape, WORD_TABLE)?))
    }

    pub fn rows(&self, tokens: &[u32]) -> candle_core::Result<Tensor> {
        match self {
            Self::Loaded(table) => table.index_select(&Tensor::new(tokens, &Device::Cpu)?, 0),
            Self::OnDisk { file, start, width, dtype } => {
                let row_size = width * dtype.size_in_bytes();
                let (mut bytes, mut file) = (vec![0; tokens.len() * row_size], file.lock());
                for (&token, row) in tokens.iter().zip(bytes.chunks_exact_mut(row_size)) {
                    file.seek(SeekFrom::Start(start + u64::from(token) * row_size as u64))?;
                    file.read_exact(row)?;
                }
                drop(file);
                Tensor::from_raw_buffer(&bytes, *dtype, &[tokens.len(), *width], &Device::Cpu)?.to_dtype(DType::F32)
            }
        }
    }
}

/// Where the tensors' data begins, and where each lies in it.
fn read_header(file: &mut File) -> std::io::Result<(u64, Metadata)> {
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let header = std::io::read_to_string(file.take(u64::from_le_bytes(length)))?;
    Ok((8 + header.len() as u64, serde_json::from_str(&header)?))
}
