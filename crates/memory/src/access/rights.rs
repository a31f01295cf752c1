//! Rights as types. An operation's signature states the right that it needs, so no surface can omit the check, and a
//! surface can refuse a request before it reads the body.

use std::marker::PhantomData;
use std::ops::Deref;

use crate::access::caller::{Caller, Grant};
use crate::error::{Error, Result};
use crate::record::space_name::SpaceName;

pub trait Right {
    fn check(caller: &Caller) -> Result<()>;
}

/// To change the caller's space.
#[derive(Clone)]
pub struct WriteRight;

/// To read what concerns every space, such as status and the audit chain.
#[derive(Clone)]
pub struct InspectRight;

/// To change what concerns every space, such as settings and the store's file.
#[derive(Clone)]
pub struct AdminRight;

/// A caller that has the right `R`.
#[derive(Clone)]
pub struct Authorized<R>(Caller, PhantomData<R>);

impl Right for WriteRight {
    fn check(caller: &Caller) -> Result<()> {
        if caller.grant().read_only { Err(Error::Forbidden("this token may only read")) } else { Ok(()) }
    }
}

impl Right for InspectRight {
    fn check(caller: &Caller) -> Result<()> {
        if caller.grant().space.is_some() {
            Err(Error::Forbidden("this token is limited to one space"))
        } else {
            Ok(())
        }
    }
}

impl Right for AdminRight {
    fn check(caller: &Caller) -> Result<()> {
        InspectRight::check(caller)?;
        WriteRight::check(caller)?;
        // A backup or a sign-in link would open the vault.
        if caller.grant().vault {
            caller.check_owner()
        } else {
            Err(Error::Forbidden("this token may not open the vault"))
        }
    }
}

impl Caller {
    pub fn authorize<R: Right>(&self) -> Result<Authorized<R>> {
        R::check(self).map(|()| Authorized(self.clone(), PhantomData))
    }
}

impl<R> Authorized<R> {
    /// [`Caller::owner`], who has every right.
    pub fn owner(space: SpaceName) -> Self {
        Self(Caller::owner(space), PhantomData)
    }
}

impl Authorized<InspectRight> {
    /// The only way in which a token for metrics becomes a caller.
    pub fn for_metrics(grant: Grant) -> Result<Self> {
        Caller::from_grant(Grant { metrics_only: false, ..grant }, None)?.authorize()
    }
}

impl<R> Deref for Authorized<R> {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}
