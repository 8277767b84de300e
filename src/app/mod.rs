//! The window. It shows and asks: models, pictures and the library all work on other threads.

mod batch;
mod canvas;
mod chooser;
mod chrome;
mod commands;
mod confirm;
mod contenders;
mod create;
mod data;
#[cfg(test)]
mod driver;
mod effort;
mod evaluate;
mod explain;
mod icons;
mod intake;
mod library;
mod meme;
mod model;
mod notices;
mod origins;
mod palette;
mod plots;
mod rate;
mod server_page;
mod settings;
mod settings_dialog;
mod store;
mod tables;
#[cfg(test)]
mod tests;
mod theme;
mod thumbnails;
mod train;
mod widgets;
mod window;
mod words;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::{ColorImage, Context, TextureHandle, TextureOptions, Theme, ThemePreference, Ui};

use crate::caption::Writer;
use crate::engine::{Loader, ModelChoice};
use crate::error::{Error, Result};
use crate::explain::{Method, Target};
use crate::jobs::Wake;
use crate::library::Library;
use crate::train::runs::queue;
use batch::Batches;
use commands::{Command, Focus, Workspace};
use create::Create;
use data::Data;
use evaluate::Evaluate;
use explain::Explain;
use intake::Intake;
use library::Archive;
use meme::Meme;
use model::Model;
use notices::Notices;
use palette::Palette;
use rate::Rate;
use settings::{Appearance, Settings};
use settings_dialog::SettingsDialog;
use store::Store;
use train::{Starter, Train};
pub use window::open_window;

const LOGO: &[u8] = include_bytes!("../../assets/icon.png");

/// What is read before the window opens, so that its first frame already looks as it was left.
struct Launch {
    data_folder: PathBuf,
    library: Library,
    /// Why `library` is only a stand-in.
    library_problem: Option<Error>,
    settings: Settings,
    filmstrip: Vec<PathBuf>,
    loader: Arc<dyn Loader>,
    starter: Starter,
    choice: ModelChoice,
    paths: Vec<PathBuf>,
}

impl Launch {
    fn new(
        data_folder: &Path,
        loader: Arc<dyn Loader>,
        paths: Vec<PathBuf>,
        flags: impl FnOnce(ModelChoice) -> ModelChoice,
    ) -> Result<Self> {
        let read = |library: Library| Ok((Settings::from_rows(library.settings()?), library.filmstrip()?, library));
        let ((settings, filmstrip, library), library_problem) = match Library::open(data_folder).and_then(read) {
            Ok(found) => (found, None),
            Err(error) => (read(Library::in_memory()?)?, Some(error)),
        };
        let choice = flags(settings.model.clone());
        Ok(Self {
            data_folder: data_folder.to_owned(),
            library,
            library_problem,
            settings,
            filmstrip,
            loader,
            starter: Arc::new(|_| queue::start_runner()),
            choice,
            paths,
        })
    }
}

fn waker(ctx: &Context) -> Wake {
    let ctx = ctx.clone();
    Arc::new(move || ctx.request_repaint())
}

/// What every workspace works with.
struct Shared {
    settings: Settings,
    store: Store,
    model: Model,
    notices: Notices,
    /// Asked for during this frame, and carried out at its end.
    commands: Vec<Command>,
}

impl Shared {
    fn writer(&self) -> Writer {
        let choice = self.model.choice();
        let is_offered =
            |writer: &Writer| choice.baseline.is_none() && (*writer != Writer::Server || choice.server.is_some());
        let chosen = self.settings.writer.filter(is_offered);
        chosen.unwrap_or_else(|| choice.usual_writer(self.model.has_larger()))
    }

    /// Where pictures go, if the writer is a server.
    fn disclosure(&self) -> Option<String> {
        self.model.choice().server.as_ref().filter(|_| self.writer() == Writer::Server).map(|it| it.disclosure())
    }

    /// Create's heatmap: the user's choice, if the model has it.
    fn method(&self) -> Method {
        let offered = self.model.choice().methods(Target::Generator);
        if offered.contains(&self.settings.method) { self.settings.method } else { offered[0] }
    }

    fn choose_model(&mut self, choice: ModelChoice) {
        self.settings.model.adopt_changes(self.model.choice(), &choice);
        self.model.choose(choice);
    }
}

/// What covers the window, and has the keyboard.
enum Dialog {
    Settings(Box<SettingsDialog>),
    Palette(Palette),
    Shortcuts,
}

struct Studio {
    /// Dropped first, which cancels the jobs that `shared` would otherwise wait for.
    create: Create,
    meme: Meme,
    batches: Batches,
    archive: Archive,
    explain: Explain,
    train: Train,
    rate: Rate,
    evaluate: Evaluate,
    data: Data,
    workspace: Workspace,
    shared: Shared,
    saved_settings: Settings,
    intake: Intake,
    dialog: Option<Dialog>,
    logo: TextureHandle,
    /// As the last frame left it. By the time that a frame starts, Escape has already cleared egui's.
    focus: Focus,
    warmed_up: bool,
}

impl Studio {
    fn new(ctx: &Context, launch: Launch) -> Self {
        theme::install(ctx);
        let wake = waker(ctx);

        let mut notices = Notices::default();
        if let Some(error) = launch.library_problem {
            notices.warn(format!("{error}. The file was left as it is, and nothing that you do now will be saved"));
        }
        let mut intake = Intake::new(&launch.data_folder, &wake);
        let mut rate = Rate::new(&launch.data_folder, &wake);
        let (for_rate, pictures): (Vec<_>, Vec<_>) = launch.paths.into_iter().partition(|path| Rate::claims(path));
        let workspace = if for_rate.is_empty() { Workspace::default() } else { Workspace::Rate };
        rate.open(for_rate);
        intake.open(pictures);
        let logo = eframe::icon_data::from_png_bytes(LOGO).unwrap_or_default();
        let logo = ColorImage::from_rgba_unmultiplied([logo.width as usize, logo.height as usize], &logo.rgba);
        Self {
            create: Create::new(launch.filmstrip, &launch.settings.picture, &wake),
            meme: Meme::new(&wake),
            batches: Batches::new(&launch.data_folder, &wake),
            archive: Archive::new(&launch.data_folder, &wake),
            explain: Explain::new(&wake),
            train: Train::new(&launch.data_folder, launch.starter, &wake),
            rate,
            evaluate: Evaluate::new(&launch.data_folder),
            data: Data::new(&launch.data_folder, &wake),
            workspace,
            shared: Shared {
                settings: launch.settings.clone(),
                store: Store::new(launch.library, wake.clone()),
                model: Model::new(launch.loader, launch.choice, wake),
                notices,
                commands: Vec::new(),
            },
            saved_settings: launch.settings,
            intake,
            dialog: None,
            logo: ctx.load_texture("logo", logo, TextureOptions::LINEAR),
            focus: Focus::default(),
            warmed_up: false,
        }
    }

    fn carry_out(&mut self, command: Command, ctx: &Context) {
        match command {
            Command::OpenPictures => self.intake.ask_for_pictures(),
            Command::OpenFolder => self.intake.ask_for_folder(),
            Command::OpenSettings => {
                self.dialog = Some(Dialog::Settings(Box::new(SettingsDialog::new(ctx, &self.shared))))
            }
            Command::OpenPalette => self.dialog = Some(Dialog::Palette(Palette::default())),
            Command::ShowShortcuts => self.dialog = Some(Dialog::Shortcuts),
            Command::DownloadModel => self.shared.model.download(),
            Command::ToggleTheme => {
                self.shared.settings.appearance =
                    if ctx.theme() == Theme::Dark { Appearance::Light } else { Appearance::Dark };
            }
            Command::MakeMeme => self.go_to(Workspace::Meme),
            Command::Cancel if self.workspace == Workspace::Explain => self.explain.carry_out(command, &self.intake),
            _ => match command.workspace() {
                None => Workspace::ALL.iter().filter(|(_, own)| *own == command).for_each(|(it, _)| self.go_to(*it)),
                Some(Workspace::Create) => self.create.carry_out(command, ctx, &mut self.shared),
                Some(Workspace::Meme) => self.meme.carry_out(command, &self.shared, &self.intake),
                Some(Workspace::Batch) => self.batches.carry_out(command, &self.shared),
                Some(Workspace::Library) => self.archive.carry_out(command, &self.intake),
                Some(Workspace::Train) => self.train.carry_out(command),
                Some(Workspace::Explain) => self.explain.carry_out(command, &self.intake),
                Some(Workspace::Rate) => self.rate.carry_out(command, &self.intake),
                Some(Workspace::Evaluate) => self.evaluate.start(&self.shared),
                Some(Workspace::Data) => self.data.carry_out(command, &self.shared),
            },
        }
        ctx.request_repaint();
    }

    fn go_to(&mut self, workspace: Workspace) {
        self.workspace = workspace;
        self.finish_editing();
        match workspace {
            Workspace::Batch => self.batches.refresh(),
            Workspace::Library => self.archive.refresh(&self.shared),
            Workspace::Rate => self.rate.refresh(),
            _ => {}
        }
    }

    fn finish_editing(&mut self) {
        self.create.finish_editing(&mut self.shared);
        self.batches.finish_editing();
    }

    fn save_settings(&mut self) {
        if self.shared.settings != self.saved_settings {
            let changes = self.shared.settings.changes_since(&self.saved_settings);
            self.shared.store.write(move |library| library.save_settings(&changes));
            self.saved_settings = self.shared.settings.clone();
        }
    }
}

impl eframe::App for Studio {
    /// Runs even while the window is hidden, so that finished captions are saved all the same.
    fn logic(&mut self, ctx: &Context, _: &mut eframe::Frame) {
        let shared = &mut self.shared;
        shared.store.poll(&mut shared.notices);
        shared.model.poll_loading(&mut shared.notices);
        let arrived = self.intake.poll(&mut shared.notices);
        if !arrived.is_empty() && !self.workspace.shows_pictures() && !self.rate.is_rating() {
            self.workspace = Workspace::Create;
        }
        self.create.open(arrived, shared);
        self.create.poll(ctx, self.workspace != Workspace::Create, shared);
        self.meme.poll(ctx, shared);
        self.batches.poll(shared);
        self.archive.poll(shared);
        self.explain.poll(&self.create, self.workspace == Workspace::Explain, shared);
        self.train.poll(shared);
        self.evaluate.poll(shared);
        self.data.poll(shared);
        if let Some((preset, data)) = self.rate.poll(shared) {
            self.train.propose(preset, data);
            self.workspace = Workspace::Train;
        }
        ctx.set_theme(match shared.settings.appearance {
            Appearance::System => ThemePreference::System,
            Appearance::Light => ThemePreference::Light,
            Appearance::Dark => ThemePreference::Dark,
        });
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let (ctx, shared) = (&ui.ctx().clone(), &mut self.shared);
        let dropped: Vec<PathBuf> =
            ctx.input(|input| input.raw.dropped_files.iter().map(|file| file.path().to_owned()).collect());
        if dropped.iter().any(|path| Rate::claims(path)) || self.rate.is_rating() {
            self.workspace = Workspace::Rate;
        }
        match self.workspace {
            Workspace::Rate => self.rate.receive(dropped),
            Workspace::Evaluate => self.evaluate.receive(dropped),
            Workspace::Data => self.data.receive(dropped, &mut shared.notices),
            Workspace::Create | Workspace::Meme | Workspace::Library | Workspace::Explain => {
                self.intake.receive(ctx, dropped, self.focus, &mut shared.notices)
            }
            Workspace::Train => self.train.receive(dropped),
            Workspace::Batch => dropped.iter().take(1).for_each(|path| self.batches.propose(path)),
        }
        if self.dialog.is_none() && ctx.memory(|memory| memory.top_modal_layer().is_none()) && !self.rate.is_rating() {
            shared.commands.extend(Command::pressed(ctx, self.focus, self.workspace));
        }

        let position = self.create.position().filter(|_| self.workspace.shows_pictures());
        let position = position.map(|(index, count)| format!("Picture {} of {count}", index + 1));
        // A rater is to see no model's name, and no way to the report.
        if !self.rate.is_rating() {
            let disclosure = shared.disclosure().or_else(|| self.batches.disclosure());
            let facts = [position, self.train.activity(), self.batches.activity(), disclosure];
            chrome::status_bar(ui, &shared.model, facts.into_iter().flatten().collect(), &mut shared.commands);
            chrome::rail(ui, &self.logo, self.workspace, &mut shared.commands);
        }
        match self.workspace {
            Workspace::Evaluate => self.evaluate.show(ui, &self.train, shared, &self.intake),
            Workspace::Data => self.data.show(ui, shared, &self.intake),
            Workspace::Rate => self.rate.show(ui, &self.train, shared, &self.intake),
            Workspace::Create => self.create.show(ui, shared, &mut self.intake),
            Workspace::Meme => self.meme.show(ui, &mut self.create, shared, &mut self.intake),
            Workspace::Batch => self.batches.show(ui, shared, &self.intake),
            Workspace::Library => self.archive.show(ui, &mut self.create, shared, &mut self.intake),
            Workspace::Explain => {
                self.explain.show(ui, &mut self.create, &self.train.adapters(), shared, &mut self.intake)
            }
            Workspace::Train => self.train.show(ui, shared, &self.intake),
        }
        self.dialog.take_if(|dialog| !match dialog {
            Dialog::Settings(settings) => settings.show(ctx, shared, &self.intake),
            Dialog::Palette(palette) => palette.show(ctx, self.workspace, &mut shared.commands),
            Dialog::Shortcuts => palette::shortcut_sheet(ctx),
        });
        shared.notices.show(ctx, &mut shared.commands);
        chrome::drop_target(ui);

        for command in std::mem::take(&mut self.shared.commands) {
            self.carry_out(command, ctx);
        }
        // A slider is saved when it is let go, not at every step of the way.
        if !ctx.input(|input| input.pointer.any_down()) {
            self.save_settings();
        }
        self.focus = Focus::of(ctx);
        // Whoever came to rate a pack has no use for a model.
        if self.workspace != Workspace::Rate && !std::mem::replace(&mut self.warmed_up, true) {
            self.shared.model.warm_up();
        }
    }

    fn on_exit(&mut self) {
        self.finish_editing();
        self.rate.stop_rating();
        self.save_settings();
    }
}
