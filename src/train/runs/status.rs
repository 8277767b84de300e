//! Where a run stands, as its `status.json` has it.

use serde::{Deserialize, Serialize};

use crate::error::Error;

/// Of the run's folder as a whole.
pub const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Queued,
    Running,
    #[default]
    Paused,
    /// It was running, and its process is gone.
    Interrupted,
    Failed,
    Cancelled,
    Finished,
}

impl State {
    pub fn label(self) -> &'static str {
        match self {
            Self::Queued => "Queued",
            Self::Running => "Running",
            Self::Paused => "Paused",
            Self::Interrupted => "Interrupted",
            Self::Failed => "Failed",
            Self::Cancelled => "Cancelled",
            Self::Finished => "Finished",
        }
    }

    pub fn is_active(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }

    pub fn is_over(self) -> bool {
        matches!(self, Self::Cancelled | Self::Finished)
    }
}

/// The weights that the run's folder holds as its model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub step: usize,
    /// On the held-out pictures.
    pub cross_entropy: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    pub done: u64,
    pub total: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub format: u32,
    pub state: State,
    pub created_ms: i64,
    /// Decides its place in the queue.
    pub queued_ms: i64,
    pub stage: Option<Stage>,
    /// Of the stage until training has begun, and from then on of the whole run.
    pub seconds_left: Option<f64>,
    pub step: usize,
    pub steps: usize,
    pub kept: Option<Kept>,
    pub tokens_per_second: Option<f64>,
    pub device: Option<String>,
    pub notes: Vec<String>,
    pub error: Option<String>,
}

impl Status {
    pub fn unreadable(error: Error) -> Self {
        Self { state: State::Failed, error: Some(error.to_string()), ..Self::default() }
    }

    pub fn enter(&mut self, state: State) {
        (self.state, self.stage, self.seconds_left, self.error) = (state, None, None, None);
    }
}
