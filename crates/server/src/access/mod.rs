//! Authentication: which grant a request has. What that grant allows is decided in `jiyi_memory::access`.

pub mod credentials;
pub mod grants;
pub mod guard;
pub mod secrets;
pub mod service_info;
mod sign_in;
