use clap::Args;

#[derive(Args)]
pub struct Consolidate {
    /// Show what would be done, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Look at every episode, not only at those written since the last run
    #[arg(long)]
    pub full: bool,
}

#[derive(Args)]
pub struct Verify {
    /// A head that an earlier run printed; the chain must pass through it
    #[arg(long)]
    pub head: Option<String>,
    /// A key fingerprint that an earlier run printed; the chain must be signed by it
    #[arg(long, value_name = "FINGERPRINT")]
    pub key: Option<String>,
}

#[derive(Args)]
pub struct Audit {
    /// Only this memory's events
    pub id: Option<String>,
    /// Only events before this number
    #[arg(long, value_name = "N")]
    pub before: Option<u64>,
    /// The most events to show [default: 50]
    #[arg(long, short = 'n')]
    pub limit: Option<usize>,
}
