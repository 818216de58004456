//! The option that names a node's folder.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct HomeOption {
    /// The folder of the node's keys, settings and data
    #[arg(long, env = "CREDENCE_HOME", value_name = "DIR", default_value = "credence-node")]
    pub home: PathBuf,
}
