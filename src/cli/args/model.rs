//! The flags that choose models and devices, which every command takes.

use std::path::PathBuf;

use clap::Args;

use crate::caption::server::{Address, MAX_TIMEOUT_S, Server};
use crate::device::{Device, Precision};
use crate::engine::{AdapterChoice, ModelChoice};
use crate::score::ScoreChoice;

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// Where to run; a device that fails falls back to the CPU [default: auto]
    #[arg(long, global = true, ignore_case = true)]
    device: Option<Device>,
    /// Run on the GPU whose name contains this; implies `--device wgpu`
    #[arg(long, global = true, value_name = "NAME")]
    gpu: Option<String>,
    /// The arithmetic to use [default: fast]
    #[arg(long, global = true, ignore_case = true)]
    precision: Option<Precision>,
    /// A SmolVLM on Hugging Face, in a folder or by size, such as smolvlm-2.2b; or one of the papers' systems: clipcap, blip or mtmsg
    #[arg(long, global = true, value_name = "NAME|DIR")]
    model: Option<String>,
    /// A LoRA adapter in PEFT's format, or a run of one of those systems, in place of the built-in weights
    #[arg(long, global = true, value_name = "DIR|none")]
    adapter: Option<PathBuf>,
    /// The larger writer's model: a Llama on Hugging Face, or a folder that holds one
    #[arg(long, global = true, value_name = "NAME|DIR")]
    writer_model: Option<String>,
    /// The larger writer's adapter
    #[arg(long, global = true, value_name = "DIR|none")]
    writer_adapter: Option<PathBuf>,
    /// A trained ranker, in place of the built-in one; `none` ranks by likelihood
    #[arg(long, global = true, value_name = "DIR|none")]
    ranker: Option<PathBuf>,
    /// A trained humour judge; `none` turns the humour score off
    #[arg(long, global = true, value_name = "DIR|none")]
    judge: Option<PathBuf>,
    /// A trained benign head; `none` leaves the filter only its word list
    #[arg(long, global = true, value_name = "DIR|none")]
    benign: Option<PathBuf>,
    /// A trained fluency head; `none` turns the fluency score off
    #[arg(long, global = true, value_name = "DIR|none")]
    fluency: Option<PathBuf>,
    /// A trained emotion head
    #[arg(long, global = true, value_name = "DIR")]
    emotion: Option<PathBuf>,
    /// In place of the hub, a folder with the networks of the scores and of perception, such as gpt2
    #[arg(long, global = true, value_name = "DIR")]
    score_models: Option<PathBuf>,
    /// An OpenAI-compatible server to write the captions. Pictures are sent to it, with any key in PUNCHLINE_SERVER_KEY
    #[arg(long, global = true, value_name = "URL")]
    server: Option<Address>,
    /// [default: the first that the server lists]
    #[arg(long, global = true, value_name = "NAME")]
    server_model: Option<String>,
    /// Send the server only the local model's description
    #[arg(long, global = true)]
    server_text_only: bool,
    /// How long to wait for each of its replies [default: 120]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_TIMEOUT_S)))]
    server_timeout: Option<u32>,
}

impl ModelFlags {
    /// `base`, changed by whichever flags were given.
    pub fn over(&self, base: ModelChoice) -> ModelChoice {
        let weights = |flag: &Option<PathBuf>, base| flag.as_deref().map_or(base, AdapterChoice::named);
        let mut choice = ModelChoice {
            larger_model: self.writer_model.clone().or(base.larger_model),
            larger_adapter: weights(&self.writer_adapter, base.larger_adapter),
            ranker: weights(&self.ranker, base.ranker),
            scores: ScoreChoice {
                models: self.score_models.clone().or(base.scores.models),
                judge: weights(&self.judge, base.scores.judge),
                benign: weights(&self.benign, base.scores.benign),
                fluency: weights(&self.fluency, base.scores.fluency),
                emotion: weights(&self.emotion, base.scores.emotion),
            },
            server: self.server.clone().map(Server::at).or(base.server).map(|server| Server {
                model: self.server_model.clone().or(server.model),
                sends_picture: server.sends_picture && !self.server_text_only,
                timeout_s: self.server_timeout.unwrap_or(server.timeout_s),
                ..server
            }),
            device: self.device.or(self.gpu.as_ref().map(|_| Device::Wgpu)).unwrap_or(base.device),
            gpu: self.gpu.clone().or(base.gpu),
            precision: self.precision.unwrap_or(base.precision),
            ..base
        };
        self.model.iter().for_each(|model| choice.take_model(model));
        self.adapter.iter().for_each(|adapter| choice.take_weights(AdapterChoice::named(adapter)));
        choice
    }
}
