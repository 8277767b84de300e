//! The user's choice among weights that were trained here and not downloaded.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Where trained weights come from: an adapter's, a ranker's or a score's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdapterChoice {
    #[default]
    BuiltIn,
    None,
    Folder(PathBuf),
}

impl AdapterChoice {
    /// As typed: a folder, or the word "none".
    pub fn named(typed: &Path) -> Self {
        if typed.as_os_str().eq_ignore_ascii_case("none") { Self::None } else { Self::Folder(typed.to_owned()) }
    }

    /// `noun` is what is being chosen, such as "adapter".
    pub fn label(&self, noun: &str) -> String {
        match self {
            Self::BuiltIn => format!("Built-in {noun}"),
            Self::None => format!("No {noun}"),
            Self::Folder(folder) => crate::files::name(folder),
        }
    }
}
