//! The methods, what each shows, and their settings.

use std::ops::Range;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::Depths;
use super::rollout::Plan;
use crate::error::{Error, Result};
use crate::nn::siglip::Fusion;

/// Occlusion takes a pass for each cell.
pub const MAX_GRID: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// The model's log-probability of the caption
    #[default]
    Generator,
    /// The humour judge's logit
    Judge,
}

impl Target {
    /// Its default comes first.
    pub fn methods(self, has_tower: bool) -> &'static [Method] {
        use Method::*;
        match self {
            Self::Generator if has_tower => &[Rollout, RolloutPlain, Gradcam, Attention, Occlusion],
            Self::Generator => &[Gradcam, Attention, Occlusion],
            Self::Judge => &[Gradcam, Occlusion],
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Where the vision tower's last layers gather from, without its attention sinks
    #[default]
    Rollout,
    /// Textbook attention rollout through every layer
    RolloutPlain,
    /// The parts of the picture that raise the target, by its gradient
    #[value(alias = "grad-cam")]
    Gradcam,
    /// The decoder's raw attention to the picture
    Attention,
    /// How far the target falls when each cell is greyed out
    Occlusion,
}

impl Method {
    pub fn label(self) -> &'static str {
        match self {
            Self::Rollout => "Rollout",
            Self::RolloutPlain => "Plain rollout",
            Self::Gradcam => "Grad-CAM",
            Self::Attention => "Attention",
            Self::Occlusion => "Occlusion",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Rollout => "Where the model's eye gathers detail from; the same for every caption.",
            Self::RolloutPlain => {
                "The textbook form of rollout, which also lights up blank spots that the model uses as scratch space; the same for every caption."
            }
            Self::Gradcam => {
                "The parts of the picture that count in this caption's favour; it changes with the caption."
            }
            Self::Attention => {
                "Where the decoder looks as it writes, whether or not that helps; it changes with the caption."
            }
            Self::Occlusion => {
                "How much the caption loses when each cell is greyed out; slow, and it changes with the caption."
            }
        }
    }

    pub fn is_rollout(self) -> bool {
        matches!(self, Self::Rollout | Self::RolloutPlain)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum TokenMethod {
    /// The length of the gradient at each token's embedding
    #[default]
    GradientNorm,
    /// That gradient's dot product with the embedding
    GradientInput,
    /// Integrated gradients, from a blank caption
    #[value(alias = "ig")]
    IntegratedGradients,
}

impl TokenMethod {
    pub const ALL: [Self; 3] = [Self::GradientNorm, Self::GradientInput, Self::IntegratedGradients];

    pub fn label(self) -> &'static str {
        match self {
            Self::GradientNorm => "Gradient norm",
            Self::GradientInput => "Gradient × input",
            Self::IntegratedGradients => "Integrated gradients",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::GradientNorm => {
                "How much a small change to each word would matter, for or against; it changes with the caption."
            }
            Self::GradientInput => {
                "Whether a little more of each word would help or hurt; it changes with the caption."
            }
            Self::IntegratedGradients => {
                "Each word's share of the change from a blank caption to this one; slow, and it changes with the caption."
            }
        }
    }
}

/// Counted from 0, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Layers {
    pub first: usize,
    pub last: usize,
}

impl Layers {
    pub fn range(self) -> Range<usize> {
        self.first..self.last + 1
    }
}

/// A method for maps. Whatever is `None` is that method's default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Settings {
    pub method: Method,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layers: Option<Layers>,
    /// Of raw attention. The default is the mean of all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fusion: Option<Fusion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_sinks: Option<bool>,
    /// Occlusion's cells along a side.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grid: Option<usize>,
}

impl Settings {
    pub fn of(method: Method) -> Self {
        Self { method, ..Self::default() }
    }

    /// With the defaults spelt out, and nothing that the method does not use.
    pub fn in_full(self, depths: &Depths) -> Self {
        let (count, bare) = (depths.layers_for(self.method), Self::of(self.method));
        let last =
            |some: usize| self.layers.or(Some(Layers { first: count.saturating_sub(some), last: count.max(1) - 1 }));
        let rollout = |some, sinks| Self {
            layers: last(some),
            fusion: self.fusion.or(Some(Fusion::Mean)),
            keep_sinks: self.keep_sinks.or(Some(sinks)),
            ..bare
        };
        match (self.method, depths.target) {
            (Method::Rollout, _) => rollout(4, false),
            (Method::RolloutPlain, _) => rollout(count, true),
            (Method::Gradcam, Target::Generator) => Self { layers: last(count), ..bare },
            (Method::Gradcam, Target::Judge) => Self { layers: last(1), ..bare },
            (Method::Attention, _) => Self { layers: last(count), head: self.head, ..bare },
            (Method::Occlusion, Target::Generator) => Self { grid: self.grid.or(Some(4)), ..bare },
            (Method::Occlusion, Target::Judge) => Self { grid: self.grid.or(Some(7)), ..bare },
        }
    }

    /// Fails if the model has no such method, layer or head.
    pub fn check(self, depths: &Depths) -> Result<()> {
        let (Self { layers, head, .. }, count) = (self.in_full(depths), depths.layers_for(self.method));
        let cause = match (layers, head) {
            _ if depths.target == Target::Generator && !depths.methods().contains(&self.method) => {
                format!("{} needs a vision tower, and this model has none. Use Grad-CAM", self.method.label())
            }
            _ if !depths.methods().contains(&self.method) => {
                format!(
                    "{} needs attention, and the judge's ResNet has none. Use Grad-CAM or occlusion",
                    self.method.label()
                )
            }
            (Some(layers), _) if layers.last >= count || layers.first > layers.last => {
                format!("this method's layers run from 0 to {} in this model", count - 1)
            }
            (_, Some(head)) if head >= depths.heads => format!("this model's heads run from 0 to {}", depths.heads - 1),
            _ => return Ok(()),
        };
        Err(Error::Input(cause))
    }

    pub fn rollout(self, depths: &Depths) -> Plan {
        let Self { layers, fusion, keep_sinks, .. } = self.in_full(depths);
        Plan {
            layers: layers.map_or(0..0, Layers::range),
            fusion: fusion.unwrap_or(Fusion::Mean),
            keep_sinks: keep_sinks == Some(true),
            smooth: self.method == Method::Rollout,
        }
    }

    /// The method and its settings, for a figure.
    pub fn summary(self, depths: &Depths) -> String {
        let Self { method, layers, head, fusion, keep_sinks, grid } = self.in_full(depths);
        let parts = [
            Some(method.label().to_owned()),
            layers.map(
                |Layers { first, last }| {
                    if first == last { format!("layer {first}") } else { format!("layers {first} to {last}") }
                },
            ),
            head.map(|head| format!("head {head}")),
            fusion.map(|fusion| format!("{fusion:?} of heads").to_lowercase()),
            keep_sinks.map(|kept| if kept { "with sinks" } else { "without sinks" }.to_owned()),
            grid.map(|grid| format!("{grid} × {grid}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
