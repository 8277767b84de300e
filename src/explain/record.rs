//! A map and a saliency as they leave the program, with everything that made them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use image::RgbImage;
use serde::Serialize;

use super::figure::Figure;
use super::{Explanation, Focus, Integral, Map, Method, Need, Piece, Rival, Settings, Target, TokenMethod};
use crate::dataset::Mode;
use crate::error::{Error, Result};
use crate::files;
use crate::nn::Origin;

/// What was explained, as far as the explanation itself does not know.
#[derive(Clone, Debug, Serialize)]
pub struct Provenance {
    pub image: String,
    pub image_sha256: String,
    pub mode: Mode,
    pub model: String,
    /// Or the judge's head.
    pub adapter: String,
    pub precision: String,
    /// The other word, where the question was why one word and not another.
    pub instead_of: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Record {
    #[serde(flatten)]
    pub provenance: Provenance,
    pub version: &'static str,
    pub target: Target,
    pub method: Method,
    pub settings: Settings,
    pub saliency_method: TokenMethod,
    pub caption: String,
    /// The explained token, if there is just one.
    pub token: Option<usize>,
    pub explained: Option<Range<usize>>,
    pub map: Map,
    pub tokens: Vec<String>,
    /// The generator's.
    pub logprobs: Vec<f32>,
    /// The judge's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logit: Option<f32>,
    pub saliency: Vec<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub integral: Option<Integral>,
    pub pieces: Vec<Piece>,
    pub words: Vec<Piece>,
    pub runners_up: Vec<Vec<Rival>>,
    /// MTMSG's, for each token.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<Origin>,
    #[serde(skip)]
    summary: String,
}

impl Record {
    pub fn new(
        explanation: &Explanation,
        provenance: Provenance,
        settings: Settings,
        saliency_method: TokenMethod,
        focus: &Focus,
    ) -> Result<Self, Need> {
        let Explanation { text, depths, whole, .. } = explanation;
        let (is_judge, is_integral) =
            (depths.target == Target::Judge, saliency_method == TokenMethod::IntegratedGradients);
        let explained = focus.tokens.clone().filter(|_| !is_judge);
        Ok(Self {
            provenance,
            version: env!("CARGO_PKG_VERSION"),
            target: depths.target,
            method: settings.method,
            settings: settings.in_full(depths),
            saliency_method,
            caption: text.caption.clone(),
            token: explained.as_ref().filter(|tokens| tokens.len() == 1).map(|tokens| tokens.start),
            explained,
            map: explanation.map(settings, focus)?,
            tokens: text.tokens.clone(),
            logprobs: if is_judge { Vec::new() } else { whole.terms.clone() },
            logit: is_judge.then_some(whole.target),
            saliency: explanation.saliency(saliency_method, focus)?,
            integral: is_integral.then(|| explanation.integral(focus).cloned()).transpose()?,
            pieces: text.pieces(),
            words: text.words(),
            runners_up: whole.rivals.clone(),
            origins: whole.origins.clone(),
            summary: settings.summary(depths),
        })
    }

    /// For under a figure.
    pub fn notes(&self) -> [String; 2] {
        let Provenance { model, adapter, mode, precision, instead_of, .. } = &self.provenance;
        let scope = match (&self.explained, instead_of) {
            (_, Some(other)) if self.method != Method::Gradcam => {
                format!("the underlined word, which the words' tints alone set against “{}”", other.trim())
            }
            (_, Some(other)) => format!("the underlined word against “{}”", other.trim()),
            (Some(_), None) => "the underlined words".to_owned(),
            (None, None) => "the whole caption".to_owned(),
        };
        let is_unsettled = self.integral.as_ref().is_some_and(|integral| !integral.has_settled());
        let doubt = if is_unsettled { " The integral has not settled." } else { "" };
        let setting = if self.target == Target::Judge {
            String::new()
        } else {
            format!(", {}, {precision} precision", mode.name())
        };
        [
            format!(
                "Map: {}. Words: {}. Of {scope}.{doubt}",
                self.summary,
                self.saliency_method.label().to_lowercase()
            ),
            format!("{}, {}{setting}.", files::name(model.as_ref()), files::name(adapter.as_ref())),
        ]
    }

    /// Fails unless the name asks for a format that values can have.
    pub fn check_name(path: &Path) -> Result<()> {
        let is_known = ["npy", "json"].iter().any(|ending| files::has_ending(path, ending));
        is_known.then_some(()).ok_or_else(|| Error::file(path, "end the values' name in .npy or .json"))
    }

    /// As JSON, or the map as `.npy` with that JSON beside it, since the format has no room for what made it.
    pub fn save(&self, path: &Path) -> Result<()> {
        Self::check_name(path)?;
        let json = serde_json::to_vec(self).map_err(|error| Error::file(path, error))?;
        if files::has_ending(path, "json") {
            return files::write_atomically(path, &json);
        }
        files::write_atomically(&path.with_added_extension("json"), &json)?;
        files::write_atomically(path, &npy(&self.map))
    }
}

/// Version 1.0 of NumPy's format, whose header is padded so that the values start at byte 128.
fn npy(map: &Map) -> Vec<u8> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", map.height, map.width);
    let values = map.values.iter().flat_map(|value| value.to_le_bytes());
    b"\x93NUMPY\x01\x00\x76\x00".iter().copied().chain(format!("{header:<117}\n").bytes()).chain(values).collect()
}

/// Saves the figure in both formats and each record's values, in a new folder within `folder`, which it returns.
pub fn export(folder: &Path, pixels: &RgbImage, records: &[Record], opacity: f32) -> Result<PathBuf> {
    let picture = records.first().map(|record| files::stem(Path::new(&record.provenance.image)));
    let folder = files::new_folder(folder, &format!("{}-explained", picture.unwrap_or_default()))?;
    let figure = Figure::new(pixels, records, opacity);
    ["figure.png", "figure.svg"].iter().try_for_each(|name| figure.save(&folder.join(name)))?;
    ('a'..).zip(records).try_for_each(|(pane, record)| record.save(&folder.join(format!("{pane}.npy"))))?;
    Ok(folder)
}
