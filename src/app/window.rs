//! Opening the native window.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::anyhow;
use eframe::egui::ViewportBuilder;

use super::{LOGO, Launch, Studio};
use crate::engine::ModelChoice;
use crate::files::{self, variable};
use crate::hub::Hub;
use crate::jobs::catch_panic;

/// Runs the studio until it is closed. `flags` changes the saved choice of model for this run.
pub fn open_window(paths: Vec<PathBuf>, flags: impl FnOnce(ModelChoice) -> ModelChoice) -> anyhow::Result<()> {
    let failure = |cause: String| {
        anyhow!(
            "{cause}.\nThe commands need no window: try `punchline caption PICTURE`, `punchline score` or `punchline explain`, or see `punchline --help`."
        )
    };
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].iter().any(|name| variable(name).is_some());
    if cfg!(all(unix, not(target_os = "macos"))) && !has_display {
        return Err(failure("there is no display to open the studio on".to_owned()));
    }

    let launch = Launch::new(&files::data_folder(), Arc::new(Hub::from_environment()), paths, flags)?;
    let viewport = ViewportBuilder::default()
        .with_title("Punchline")
        .with_app_id("punchline")
        .with_inner_size([1360.0, 860.0])
        .with_min_inner_size([1024.0, 640.0])
        .with_icon(eframe::icon_data::from_png_bytes(LOGO)?);
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    let create: eframe::AppCreator = Box::new(|context| Ok(Box::new(Studio::new(&context.egui_ctx, launch))));
    // winit panics where one of the desktop's libraries is missing.
    catch_panic(|| eframe::run_native("Punchline", options, create).map_err(|error| error.to_string()))
        .flatten()
        .map_err(|cause| failure(format!("the studio could not run on this display ({cause})")))
}
