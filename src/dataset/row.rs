//! A row of a caption table, which is what every reader turns its format into.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Mode, clean_hashtag};

/// What a row says that its caption is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Of(Mode),
    /// A description, not a joke.
    Plain,
    Unstated,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Of(mode) => mode.name(),
            Self::Plain => "plain",
            Self::Unstated => "unstated",
        }
    }
}

/// Ordered by how strictly a picture is kept from training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    Train,
    Valid,
    Test,
}

impl Split {
    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Valid => "valid",
            Self::Test => "test",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "train" | "training" | "restval" => Some(Self::Train),
            "valid" | "validation" | "val" | "dev" => Some(Self::Valid),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }

    /// As a table's cell spells it.
    pub fn read(cell: &str) -> Result<Self, String> {
        Self::from_name(cell).ok_or_else(|| format!("the split \"{cell}\" is not train, valid or test"))
    }

    /// The split in a name such as `valid1.txt` or `captions_train2017.json`.
    pub fn in_name_of(path: &Path) -> Option<Self> {
        crate::files::name(path).split(|c: char| !c.is_ascii_alphabetic()).find_map(Self::from_name)
    }
}

#[derive(Debug, PartialEq)]
pub struct Row {
    /// As the table spells it.
    pub image: String,
    pub path: PathBuf,
    pub text: String,
    pub kind: Kind,
    pub hashtag: Option<String>,
    /// These two stay as written until a data set needs them, so that they cannot fail `score`.
    pub split: Option<String>,
    pub score: Option<String>,
    /// What wrote it.
    pub system: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Image,
    /// A picture's name without its folder and ending.
    ImageId,
    Text,
    Mode,
    Hashtag,
    Split,
    Score,
    System,
    Offensive,
    Emotion,
    Item,
    Rater,
    Criterion,
    Rating,
    Against,
    Scale,
}

impl Column {
    pub const ALL: [Self; 16] = [
        Self::Image,
        Self::ImageId,
        Self::Text,
        Self::Mode,
        Self::Hashtag,
        Self::Split,
        Self::Score,
        Self::System,
        Self::Offensive,
        Self::Emotion,
        Self::Item,
        Self::Rater,
        Self::Criterion,
        Self::Rating,
        Self::Against,
        Self::Scale,
    ];

    /// The headings that mean this column. Where a table has several, the first here wins.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Image => &["image", "file_name", "filename", "image_path", "picture", "path", "file"],
            Self::ImageId => &["image_id"],
            Self::Text => &["text", "caption"],
            Self::Mode => &["mode"],
            Self::Hashtag => &["hashtag"],
            Self::Split => &["split"],
            Self::Score => &["score", "funny_score", "votes"],
            Self::System => &["system"],
            Self::Offensive => &["offensive", "is_toxic", "toxic"],
            Self::Emotion => &["emotion"],
            Self::Item => &["item", "item_id", "image", "picture"],
            Self::Rater => &["rater", "rater_id", "annotator"],
            Self::Criterion => &["criterion", "criteria"],
            Self::Rating => &["rating", "score"],
            Self::Against => &["against"],
            Self::Scale => &["scale"],
        }
    }

    /// Its place among `headings`, whatever their letter case and spacing.
    pub fn among<'a>(self, headings: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
        let is = |heading: &str, name: &str| {
            let plain = |byte: u8| if b" -".contains(&byte) { b'_' } else { byte.to_ascii_lowercase() };
            heading.trim().bytes().map(plain).eq(name.bytes())
        };
        self.names().iter().find_map(|name| headings.clone().position(|heading| is(heading, name)))
    }
}

impl Row {
    /// `image` is relative to `folder`.
    pub fn new(folder: &Path, image: &str, text: &str) -> Self {
        Self {
            image: image.to_owned(),
            // A table made on Windows must work everywhere.
            path: folder.join(image.trim().replace('\\', "/")),
            text: text.trim().to_owned(),
            kind: Kind::Unstated,
            hashtag: None,
            split: None,
            score: None,
            system: None,
        }
    }

    /// The mode that the row states, or that its hashtag implies.
    pub fn mode(&self) -> Option<Mode> {
        match self.kind {
            Kind::Of(mode) => Some(mode),
            Kind::Plain | Kind::Unstated => self.hashtag.is_some().then_some(Mode::Sarcasm),
        }
    }

    /// With the mode that a hashtag implies.
    pub fn stated_kind(&self) -> Kind {
        if self.kind == Kind::Unstated { self.mode().map_or(self.kind, Kind::Of) } else { self.kind }
    }

    /// Whether it is of the wanted mode, or states none.
    pub fn suits(&self, wanted: Option<Mode>) -> bool {
        wanted.is_none_or(|mode| [Kind::Of(mode), Kind::Unstated].contains(&self.stated_kind()))
    }

    /// The caption as the model reads and writes it.
    pub fn answer(&self) -> String {
        let hashtag = self.hashtag.as_deref().filter(|_| self.mode() == Some(Mode::Sarcasm));
        super::with_hashtag(hashtag, &self.text)
    }
}

/// What a table's rows are read as.
pub trait Record: Sized {
    /// A header has one column of each of these lists.
    const NEEDS: &[&[Column]];
    /// That, in words.
    const HEADER: &str;

    fn from_cells<S: AsRef<str>>(
        folder: &Path,
        cell: impl Fn(Column) -> Result<Option<S>, String>,
    ) -> Result<Self, String>;
}

impl Record for Row {
    const NEEDS: &[&[Column]] = &[&[Column::Text], &[Column::Image, Column::ImageId]];
    const HEADER: &str = "a column named image (or image_id) and one named text (or caption)";

    fn from_cells<S: AsRef<str>>(
        folder: &Path,
        cell: impl Fn(Column) -> Result<Option<S>, String>,
    ) -> Result<Self, String> {
        let cell = |column| Ok::<_, String>(cell(column)?.filter(|text| !text.as_ref().trim().is_empty()));
        let owned = |column| Ok::<_, String>(cell(column)?.map(|text| text.as_ref().to_owned()));
        let (folder, image) = match cell(Column::Image)? {
            Some(image) => (folder, image),
            None => (&*folder.join("images"), cell(Column::ImageId)?.ok_or("the row has no \"image\"")?),
        };
        let text = cell(Column::Text)?.ok_or("the row has no \"text\"")?;
        let kind = match cell(Column::Mode)?.as_ref().map(|name| name.as_ref().trim()) {
            None => Kind::Unstated,
            Some(name) if name.eq_ignore_ascii_case("plain") => Kind::Plain,
            Some(name) => Kind::Of(
                Mode::from_name(name).ok_or_else(|| format!("the mode \"{name}\" is not humour, sarcasm or plain"))?,
            ),
        };
        Ok(Self {
            kind,
            hashtag: cell(Column::Hashtag)?.and_then(|tag| clean_hashtag(tag.as_ref())),
            split: owned(Column::Split)?,
            score: owned(Column::Score)?,
            system: owned(Column::System)?,
            ..Self::new(folder, image.as_ref(), text.as_ref())
        })
    }
}

/// A row whose text may be empty, as a system's answer can be.
pub struct Predicted(pub Row);

impl Record for Predicted {
    const NEEDS: &[&[Column]] = Row::NEEDS;
    const HEADER: &str = Row::HEADER;

    fn from_cells<S: AsRef<str>>(
        folder: &Path,
        cell: impl Fn(Column) -> Result<Option<S>, String>,
    ) -> Result<Self, String> {
        let owned = |column| Ok::<_, String>(cell(column)?.map(|text| text.as_ref().trim().to_owned()));
        let but_for_text = |column| if column == Column::Text { Ok(Some("text".to_owned())) } else { owned(column) };
        Ok(Self(Row { text: owned(Column::Text)?.unwrap_or_default(), ..Row::from_cells(folder, but_for_text)? }))
    }
}
