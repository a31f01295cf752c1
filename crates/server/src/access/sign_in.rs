//! A browser exchanges a one-time code for a session token. It is not a cookie, which would go to every port of this host.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::secrets::{equals_in_constant_time, generate_secret, sign_message};

const CODE_LIFETIME: Duration = Duration::from_secs(600);
const MAX_CODES: usize = 32;
const SESSION_SECONDS: i64 = 90 * 86_400;

#[derive(Default)]
pub struct SignInCodes(Mutex<VecDeque<(String, Instant)>>);

impl SignInCodes {
    pub fn issue_code(&self) -> io::Result<String> {
        let (code, mut codes) = (generate_secret()?, self.0.lock());
        codes.truncate(MAX_CODES);
        codes.push_front((code.clone(), Instant::now()));
        Ok(code)
    }

    /// Returns whether `code` was valid. It is not valid afterwards.
    pub fn redeem_code(&self, code: &str) -> bool {
        let mut codes = self.0.lock();
        let index =
            codes.iter().position(|(issued, at)| equals_in_constant_time(issued, code) && at.elapsed() < CODE_LIFETIME);
        index.and_then(|index| codes.remove(index)).is_some()
    }
}

/// It is signed with the main token, so it survives a restart and ends when that token changes.
pub fn create_session_token(main_token: &str, now: Timestamp) -> String {
    sign_session(main_token, now.as_second() + SESSION_SECONDS)
}

pub fn is_valid_session_token(main_token: &str, given: &str, now: Timestamp) -> bool {
    let expiry = given.split_once('.').and_then(|(expiry, _)| expiry.parse().ok());
    expiry.is_some_and(|expiry| {
        expiry > now.as_second() && equals_in_constant_time(&sign_session(main_token, expiry), given)
    })
}

fn sign_session(main_token: &str, expiry_second: i64) -> String {
    format!("{expiry_second}.{}", sign_message(main_token, &format!("session until {expiry_second}")))
}
