//! Settings: a flag, else its `JIYI_*` variable, else `config.toml` in the data directory, else the default.

pub mod file;
pub mod flags;
mod options;
pub mod setting_flags;

use std::sync::Arc;

use anyhow::{Context, Result};
use jiyi_memory::engine::Engine;
use jiyi_memory::record::space_name::SpaceName;
use jiyi_memory::runtime::RuntimeOptions;
use jiyi_memory::runtime::clock::{Clock, FixedClock, SystemClock};
use jiyi_memory::settings::{Lifetime, Settings};
use jiyi_memory::store::directory::DataDirectory;

use self::file::ConfigFile;
use self::flags::GlobalFlags;
use self::options::Options;
use crate::config::setting_flags::GivenSettings;

/// Stops the clock at this time, so that tests get reproducible replies.
const TEST_CLOCK_VARIABLE: &str = "JIYI_TEST_CLOCK";

#[derive(Clone)]
pub struct Config {
    pub directory: DataDirectory,
    pub clock: Arc<dyn Clock>,
    pub space: SpaceName,
    pub json: bool,
    pub settings: Settings,
    /// The options that flags and environment variables set.
    pub given: Options,
    /// The names of those that flags set.
    pub flag_names: Vec<String>,
    pub model_in_file: Option<String>,
    pub host: String,
    pub port: u16,
}

impl Config {
    pub fn load(global_flags: &GlobalFlags, GivenSettings { options, flag_names }: GivenSettings) -> Result<Self> {
        let default_directory = || Some(dirs::data_local_dir()?.join("jiyi"));
        let directory =
            global_flags.data.clone().or_else(default_directory).context("there is no home folder; pass --data")?;
        let directory = DataDirectory::new(std::path::absolute(directory)?);
        let file = ConfigFile::new(&directory, options.clone()).read()?;
        let settings = options.or(&file)?.settings()?;
        Ok(Self {
            directory,
            clock: create_clock()?,
            given: options,
            flag_names,
            space: global_flags.space.clone(),
            json: global_flags.json,
            settings,
            model_in_file: file.model,
            host: std::env::var("JIYI_HOST").ok().or(file.host).unwrap_or_else(|| flags::DEFAULT_HOST.into()),
            port: std::env::var("JIYI_PORT")
                .ok()
                .and_then(|port| port.parse().ok())
                .or(file.port)
                .unwrap_or(flags::DEFAULT_PORT),
        })
    }

    pub fn open_engine(
        &self,
        directory: &DataDirectory,
        settings: &Settings,
        lifetime: Lifetime,
    ) -> jiyi_memory::error::Result<Engine> {
        let (settings, clock) = (settings.clone(), self.clock.clone());
        Engine::open(
            directory,
            RuntimeOptions { settings, lifetime, clock, judge_client: Some(Box::new(jiyi_server::HttpJudgeClient)) },
        )
    }
}

fn create_clock() -> Result<Arc<dyn Clock>> {
    let Ok(time) = std::env::var(TEST_CLOCK_VARIABLE) else { return Ok(Arc::new(SystemClock)) };
    Ok(Arc::new(FixedClock(time.parse().context(TEST_CLOCK_VARIABLE)?)))
}
