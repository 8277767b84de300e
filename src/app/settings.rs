//! What the window remembers between runs. Each field is a row of its own in the library.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::caption::{self, Browsing, DEFAULT_BOOK_LINES, Request, Steering, Writer};
use crate::dataset::{self, Mode};
use crate::engine::ModelChoice;
use crate::explain::{Method, overlay};
use crate::meme;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Appearance {
    #[default]
    System,
    Light,
    Dark,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub appearance: Appearance,
    pub model: ModelChoice,
    /// Until the user chooses, the larger writer once it is here.
    pub writer: Option<Writer>,
    pub book: bool,
    pub allow_offensive: bool,
    pub mode: Mode,
    pub hashtag: String,
    pub opening: String,
    pub steering: Steering,
    pub creativity: f32,
    pub count: usize,
    pub candidates: usize,
    /// Without one, each request draws a new seed.
    pub seed: Option<u64>,
    pub heatmap: bool,
    pub method: Method,
    pub opacity: f32,
    pub look: meme::Look,
    pub meme_format: meme::Format,
    /// As typed. If empty, a folder among the user's pictures.
    pub meme_folder: String,
    /// The path of the picture in view.
    pub picture: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            appearance: Appearance::default(),
            model: ModelChoice::default(),
            writer: None,
            book: true,
            allow_offensive: false,
            mode: Mode::default(),
            hashtag: String::new(),
            opening: String::new(),
            creativity: caption::DEFAULT_CREATIVITY,
            count: caption::DEFAULT_COUNT,
            candidates: caption::DEFAULT_CANDIDATES,
            seed: None,
            heatmap: true,
            method: Method::default(),
            opacity: overlay::DEFAULT_OPACITY,
            steering: Steering::default(),
            look: meme::Look::default(),
            meme_format: meme::Format::default(),
            meme_folder: String::new(),
            picture: String::new(),
        }
    }
}

impl Settings {
    /// With no description, stars or earlier captions.
    pub fn request(&self, writer: Writer) -> Request {
        Request {
            writer,
            description: None,
            book: Browsing { lines: if self.book { DEFAULT_BOOK_LINES } else { 0 }, ..Browsing::default() },
            mode: self.mode,
            hashtag: dataset::clean_hashtag(&self.hashtag),
            opening: self.opening.clone(),
            steering: self.steering.clone(),
            count: self.count,
            candidates: self.candidates,
            creativity: self.creativity,
            seed: self.seed.unwrap_or_else(caption::random_seed),
            allow_offensive: self.allow_offensive,
            mid_word: false,
            shows_drafts: true,
        }
    }

    /// A value that this version cannot read takes its default, and costs no other setting.
    pub fn from_rows(mut rows: Map<String, Value>) -> Self {
        let parse = |rows: Map<String, Value>| serde_json::from_value::<Self>(Value::Object(rows));
        rows.retain(|name, value| parse(Map::from_iter([(name.clone(), value.clone())])).is_ok());
        parse(rows).unwrap_or_default()
    }

    /// The rows that differ from `before`, so that two windows do not undo each other's changes.
    pub fn changes_since(&self, before: &Self) -> Map<String, Value> {
        let rows = |settings: &Self| match serde_json::to_value(settings) {
            Ok(Value::Object(rows)) => rows,
            _ => Map::new(),
        };
        let (mut changed, before) = (rows(self), rows(before));
        changed.retain(|name, value| before.get(name) != Some(value));
        changed
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unreadable_setting_costs_no_other() {
        let Value::Object(rows) = json!({"method": "from-the-future", "count": 9, "unknown": 1}) else {
            unreachable!()
        };
        assert_eq!(Settings::from_rows(rows), Settings { count: 9, ..Settings::default() });
    }
}
