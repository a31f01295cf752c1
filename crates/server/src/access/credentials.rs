//! Everything that a service accepts as a token.

use std::io;

use jiff::Timestamp;
use jiyi_memory::access::caller::Grant;
use jiyi_memory::store::directory::DataDirectory;

use super::grants::Grants;
use super::secrets::{Secret, equals_in_constant_time};
use super::service_info::ServiceInfo;
use super::sign_in::{SignInCodes, create_session_token, is_valid_session_token};

pub struct Credentials {
    token: String,
    brain_token: String,
    pub(crate) service_info: ServiceInfo,
    codes: SignInCodes,
    grants: Grants,
}

impl Credentials {
    /// `token` replaces the directory's own.
    pub fn new(directory: &DataDirectory, token: Option<String>, service_info: ServiceInfo) -> io::Result<Self> {
        Ok(Self {
            token: token.map_or_else(|| Secret::Main.read_or_create(directory), Ok)?,
            brain_token: Secret::Brain.read_or_create(directory)?,
            service_info,
            codes: SignInCodes::default(),
            grants: Grants::new(directory),
        })
    }

    /// The code is in the fragment, which a browser sends to no server and no log.
    pub fn create_sign_in_link(&self) -> io::Result<String> {
        Ok(format!("http://{}/#code={}", self.service_info.address, self.codes.issue_code()?))
    }

    /// Exchanges a one-time code for a session token.
    pub(crate) fn sign_in(&self, code: &str, now: Timestamp) -> Option<String> {
        self.codes.redeem_code(code).then(|| create_session_token(&self.token, now))
    }

    /// `None` if `given` is not a valid token.
    pub(crate) fn find_grant(&self, given: &str, now: Timestamp) -> Option<Grant> {
        let is_unlimited = equals_in_constant_time(&self.token, given)
            | equals_in_constant_time(&self.service_info.secret, given)
            || is_valid_session_token(&self.token, given, now);
        if is_unlimited { Some(Grant::UNLIMITED) } else { self.grants.find(given) }
    }

    pub(crate) fn is_brain_token(&self, given: &str) -> bool {
        equals_in_constant_time(&self.brain_token, given)
    }
}
