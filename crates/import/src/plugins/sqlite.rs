use rusqlite::Connection;

use crate::error::Result;

pub fn count_rows(database: &Connection, table: &str) -> Result<usize> {
    Ok(database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, u32>(0))? as usize)
}
