//! What the judges' tests share.

use std::path::Path;

use credence_protocol::{Assignment, Submission, from_json};

use crate::{Config, Panel};

pub fn assignment(submission: &str) -> Assignment {
    let statement = from_json::<Submission>(submission.as_bytes()).unwrap().statement().unwrap();
    Assignment { round: 1, ..crate::question(statement, 30) }
}

pub fn configs(settings: &str) -> Result<Vec<Config>, String> {
    #[derive(serde::Deserialize)]
    struct Settings {
        judges: Vec<Config>,
    }
    let settings: Settings = toml::from_str(settings).map_err(|error| error.to_string())?;
    Ok(settings.judges)
}

pub async fn try_panel(settings: &str, folder: &Path) -> Result<Panel, String> {
    Panel::start(&configs(settings)?, folder).await.map_err(|error| error.to_string())
}
