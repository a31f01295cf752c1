//! The identity and the limits with which an operation runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::access::reservation::Reservation;
use crate::error::{Error, Result};
use crate::limits::check_name;
use crate::record::labels::Zone;
use crate::record::space_name::SpaceName;
use crate::record::stored::Record;
use crate::settings::Settings;

/// As a scope: global memories and every project's.
pub const ALL_SCOPES: &str = "*";

/// What a token allows. The field names are keys of `tokens.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    /// `None` means every space.
    pub space: Option<String>,
    pub read_only: bool,
    /// It may read and change the vault. Any token that may write can add to it.
    #[serde(default)]
    pub vault: bool,
    /// It opens `/metrics` and nothing else.
    #[serde(default)]
    pub metrics_only: bool,
}

/// What the host of an agent allows its tools. `None` leaves it to the owner's settings. The token still limits both.
#[derive(Clone, Copy, Debug, Default)]
pub struct ToolRights {
    pub open_vault: Option<bool>,
    pub leave_space: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum CallerRole {
    /// The user or their program, who chooses a scope with each request.
    Owner,
    /// A model, which is confined to the scope that its host gave it.
    Agent,
}

#[derive(Clone, Debug)]
pub struct Caller {
    role: CallerRole,
    grant: Grant,
    space: SpaceName,
    /// The project that it sees beside global memories.
    scope: Option<String>,
    can_read_vault: bool,
    /// Others than the owner will read the reply.
    is_shared: bool,
    /// `None` outside a service's request.
    reservation: Option<Arc<Reservation>>,
}

impl Grant {
    pub const UNLIMITED: Self = Self { space: None, read_only: false, vault: true, metrics_only: false };

    pub fn check_beyond_metrics(&self) -> Result<()> {
        if self.metrics_only { Err(Error::Forbidden("this token may only read /metrics")) } else { Ok(()) }
    }
}

impl Caller {
    /// The owner with no limits, as in a command or a background worker.
    pub fn owner(space: SpaceName) -> Self {
        let scope = Some(ALL_SCOPES.into());
        Self {
            role: CallerRole::Owner,
            grant: Grant::UNLIMITED,
            space,
            scope,
            can_read_vault: true,
            is_shared: false,
            reservation: None,
        }
    }

    /// The bearer of a token. With no `requested_space`, it is in the token's space, or else in the default space.
    pub fn from_grant(grant: Grant, requested_space: Option<&str>) -> Result<Self> {
        grant.check_beyond_metrics()?;
        if grant.space.as_deref().zip(requested_space).is_some_and(|(own, requested)| own != requested) {
            return Err(Error::Forbidden("this token is limited to another space"));
        }
        let space = requested_space.or(grant.space.as_deref()).map(str::parse).transpose()?;
        Ok(Self { can_read_vault: grant.vault, grant, ..Self::owner(space.unwrap_or_default()) })
    }

    pub fn with_reservation(self, reservation: Option<Arc<Reservation>>) -> Self {
        Self { reservation, ..self }
    }

    /// Accounts for memory that the request is about to hold. It must precede any change, because it can fail.
    pub fn reserve_bytes(&self, bytes: usize) -> Result<()> {
        self.reservation.as_ref().map_or(Ok(()), |reservation| reservation.grow(bytes))
    }

    /// Like [`Self::reserve_bytes`], for records that are held once, and again in a buffer of JSON that is copied as it doubles.
    pub(crate) fn reserve_reply(&self, record_bytes: usize) -> Result<()> {
        self.reserve_bytes(4 * record_bytes)
    }

    /// An agent with this caller's grant, confined to `scope` and global memories. The vault is closed to it.
    pub fn into_agent(self, scope: Option<String>) -> Self {
        Self { role: CallerRole::Agent, scope, can_read_vault: false, ..self }
    }

    /// An agent that calls a tool. The model chooses `requested_space`.
    pub fn into_tool_agent(
        self,
        scope: Option<String>,
        requested_space: Option<&str>,
        rights: ToolRights,
        settings: &Settings,
    ) -> Result<Self> {
        let caller = match requested_space.filter(|requested| *requested != self.space.as_str()) {
            None => self,
            Some(space) if rights.leave_space.unwrap_or(settings.tools_leave_space) => {
                Self::from_grant(self.grant, Some(space))?.with_reservation(self.reservation)
            }
            Some(_) => return Err(Error::Forbidden("space: the owner's settings keep tools in their own")),
        };
        let can_read_vault = caller.grant.vault && rights.open_vault.unwrap_or(settings.tools_open_vault);
        Ok(Self { can_read_vault, ..caller.into_agent(scope) })
    }

    pub fn space(&self) -> &SpaceName {
        &self.space
    }

    pub fn scope(&self) -> Option<&str> {
        self.scope.as_deref()
    }

    pub(crate) fn grant(&self) -> &Grant {
        &self.grant
    }

    pub(crate) fn is_owner(&self) -> bool {
        self.role == CallerRole::Owner
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// Applies a request's `scope` and `shared` fields. With no `scope`, the owner sees only global memories, and an
    /// agent keeps its own scope.
    pub(crate) fn narrow(&self, scope: Option<&str>, is_shared: bool) -> Result<Self> {
        let scope = scope.or(self.scope().filter(|_| !self.is_owner()));
        scope.map_or(Ok(()), |scope| check_name("scope", scope))?;
        Ok(self.with_scope(scope)?.with_shared(is_shared))
    }

    /// Sees global memories, and those of `scope` if there is one.
    pub(crate) fn with_scope(&self, scope: Option<&str>) -> Result<Self> {
        self.check_scope(scope)?;
        Ok(Self { scope: scope.map(String::from), ..self.clone() })
    }

    /// A shared caller stays shared.
    pub(crate) fn with_shared(self, is_shared: bool) -> Self {
        Self { is_shared: self.is_shared || is_shared, ..self }
    }

    /// Refuses a scope that a request names but the caller may not use.
    pub(crate) fn check_scope(&self, scope: Option<&str>) -> Result<()> {
        if self.is_owner() || self.can_see_scope(scope) {
            return Ok(());
        }
        Err(Error::Forbidden("scope: an agent is limited to its own project"))
    }

    /// Refuses a zone that a request asks to read but the caller may not.
    pub(crate) fn check_zone(&self, zone: Option<Zone>) -> Result<()> {
        match zone {
            Some(Zone::Vault) if !self.grant.vault => Err(Error::Forbidden("zone: this token may not open the vault")),
            Some(Zone::Vault) if !self.can_read_vault => {
                Err(Error::Forbidden("zone: the owner's settings keep the vault closed to tools"))
            }
            _ => Ok(()),
        }
    }

    /// For operations on every scope of a space.
    pub(crate) fn check_owner(&self) -> Result<()> {
        if self.is_owner() { Ok(()) } else { Err(Error::Forbidden("only the owner may do this")) }
    }

    pub fn can_see_scope(&self, scope: Option<&str>) -> bool {
        scope.is_none() || self.scope() == Some(ALL_SCOPES) || self.scope() == scope
    }

    pub(crate) fn can_read_vault(&self) -> bool {
        self.can_read_vault && !self.is_shared
    }

    /// Whether it may read or change `record` by id, in any state. A search or a list shows a subset of these.
    pub(crate) fn can_access(&self, record: &Record) -> bool {
        self.can_see_scope(record.scope.as_deref()) && (!record.is_in_vault() || self.can_read_vault())
    }
}
