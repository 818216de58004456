use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no model at {}: name a folder that holds config.json, tokenizer.json and model.safetensors, or one of {known}",
        folder.display()
    )]
    Missing { folder: PathBuf, known: String },
    #[error(
        "cannot download the model {model}: {cause}. Try again, set HF_ENDPOINT to a mirror, or put its config.json, \
         tokenizer.json and model.safetensors in {}",
        folder.display()
    )]
    Download { model: &'static str, folder: PathBuf, cause: String },
    #[error("there is nowhere to keep models: set CREDENCE_MODELS to a folder")]
    NoHome,
    #[error("cannot load the model in {}: {cause}. Replace that folder, or delete it if Credence downloaded it", folder.display())]
    Unreadable { folder: PathBuf, cause: String },
    #[error("the model failed: {0}")]
    Inference(String),
}
