//! Everything that the user can ask for by a button or a key, with its label, tooltip and shortcut.

use eframe::egui::{Context, Event, Key, KeyboardShortcut, Modifiers};

use super::icons;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    OpenFolder,
    OpenPictures,
    CloseAllPictures,
    ClosePicture,
    PreviousPicture,
    NextPicture,
    Write,
    Cancel,
    PreviousCaption,
    NextCaption,
    CopyCaption,
    StarCaption,
    EditCaption,
    RemoveCaption,
    UndoRemove,
    ToggleHeatmap,
    ToggleWords,
    ToggleObjects,
    ZoomIn,
    ZoomOut,
    ZoomToFit,
    ToggleTheme,
    OpenSettings,
    DownloadModel,
    ShowCreate,
    ShowTrain,
    ShowExplain,
    PreviousWord,
    NextWord,
    EarlierPicture,
    LaterPicture,
    AddPane,
    ExportFigure,
    NewRun,
    StartRun,
    QueueSweep,
    PauseAllRuns,
    ShowRate,
    NewStudy,
    CreateStudy,
    OpenPack,
    ShowEvaluate,
    Compare,
    ShowData,
    MeasureLanguage,
    TryFilters,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Workspace {
    #[default]
    Create,
    Explain,
    Train,
    Rate,
    Evaluate,
    Data,
}

impl Workspace {
    /// Whether it works on the filmstrip's pictures.
    pub fn shows_pictures(self) -> bool {
        matches!(self, Self::Create | Self::Explain)
    }
}

pub struct Facts {
    pub label: &'static str,
    pub icon: &'static str,
    pub shortcut: Option<KeyboardShortcut>,
}

impl Command {
    /// A shortcut with Shift comes before the same one without, which would match it too.
    pub const ALL: [Self; 46] = [
        Self::OpenFolder,
        Self::OpenPictures,
        Self::CloseAllPictures,
        Self::ClosePicture,
        Self::PreviousPicture,
        Self::NextPicture,
        Self::Write,
        Self::Cancel,
        Self::PreviousCaption,
        Self::NextCaption,
        Self::CopyCaption,
        Self::StarCaption,
        Self::EditCaption,
        Self::RemoveCaption,
        Self::UndoRemove,
        Self::ToggleHeatmap,
        Self::ToggleWords,
        Self::ToggleObjects,
        Self::ZoomIn,
        Self::ZoomOut,
        Self::ZoomToFit,
        Self::ToggleTheme,
        Self::OpenSettings,
        Self::DownloadModel,
        Self::ShowCreate,
        Self::ShowTrain,
        Self::ShowExplain,
        Self::PreviousWord,
        Self::NextWord,
        Self::EarlierPicture,
        Self::LaterPicture,
        Self::AddPane,
        Self::ExportFigure,
        Self::NewRun,
        Self::StartRun,
        Self::QueueSweep,
        Self::PauseAllRuns,
        Self::ShowRate,
        Self::NewStudy,
        Self::CreateStudy,
        Self::OpenPack,
        Self::ShowEvaluate,
        Self::Compare,
        Self::ShowData,
        Self::MeasureLanguage,
        Self::TryFilters,
    ];

    pub fn facts(self) -> Facts {
        let bare = |key| Some(KeyboardShortcut::new(Modifiers::NONE, key));
        let command = |key| Some(KeyboardShortcut::new(Modifiers::COMMAND, key));
        let shifted = |key| Some(KeyboardShortcut::new(Modifiers::COMMAND | Modifiers::SHIFT, key));
        let (label, icon, shortcut) = match self {
            Self::OpenFolder => ("Open a folder…", icons::FOLDER, shifted(Key::O)),
            Self::OpenPictures => ("Open pictures…", icons::PICTURE, command(Key::O)),
            Self::CloseAllPictures => ("Close all pictures", icons::CLOSE, shifted(Key::W)),
            Self::ClosePicture => ("Close this picture", icons::CLOSE, command(Key::W)),
            Self::PreviousPicture => ("Previous picture", "", bare(Key::ArrowLeft)),
            Self::NextPicture => ("Next picture", "", bare(Key::ArrowRight)),
            Self::Write => ("Write captions", icons::SPARKLE, command(Key::Enter)),
            Self::Cancel => ("Cancel", icons::CLOSE, bare(Key::Escape)),
            Self::PreviousCaption => ("Previous caption", "", bare(Key::ArrowUp)),
            Self::NextCaption => ("Next caption", "", bare(Key::ArrowDown)),
            Self::CopyCaption => ("Copy", icons::COPY, bare(Key::C)),
            Self::StarCaption => ("Star", icons::STAR, bare(Key::S)),
            Self::EditCaption => ("Edit", icons::PENCIL, bare(Key::E)),
            Self::RemoveCaption => ("Remove", icons::TRASH, bare(Key::Delete)),
            Self::UndoRemove => ("Undo", "", command(Key::Z)),
            Self::ToggleHeatmap => ("Heatmap", icons::EYE, bare(Key::H)),
            Self::ToggleWords => ("Words in the picture", icons::TEXT, bare(Key::T)),
            Self::ToggleObjects => ("Objects in the picture", icons::BOX, bare(Key::B)),
            Self::ZoomIn => ("Zoom in", icons::PLUS, bare(Key::Plus)),
            Self::ZoomOut => ("Zoom out", icons::MINUS, bare(Key::Minus)),
            Self::ZoomToFit => ("Fit to the window", icons::FIT, bare(Key::Num0)),
            Self::ToggleTheme => ("Switch between light and dark", icons::MOON, None),
            Self::OpenSettings => ("Settings…", icons::GEAR, command(Key::Comma)),
            Self::DownloadModel => ("Download the model", icons::DOWNLOAD, None),
            Self::ShowCreate => ("Go to Create", icons::SPARKLE, command(Key::Num1)),
            Self::ShowTrain => ("Go to Train", icons::BARBELL, command(Key::Num2)),
            Self::ShowExplain => ("Go to Explain", icons::MAGNIFIER, command(Key::Num3)),
            Self::PreviousWord => ("Previous word", "", bare(Key::ArrowLeft)),
            Self::NextWord => ("Next word", "", bare(Key::ArrowRight)),
            Self::EarlierPicture => ("Picture before", icons::CARET_LEFT, bare(Key::PageUp)),
            Self::LaterPicture => ("Picture after", icons::CARET_RIGHT, bare(Key::PageDown)),
            Self::AddPane => ("Add a pane", icons::COLUMNS, command(Key::D)),
            Self::ExportFigure => ("Export the figure…", icons::EXPORT, command(Key::E)),
            Self::NewRun => ("New run", icons::PLUS, command(Key::N)),
            Self::StartRun => ("Start training", icons::PLAY, command(Key::Enter)),
            Self::QueueSweep => ("Queue the paper's sweep", icons::STACK, None),
            Self::PauseAllRuns => ("Pause all runs", icons::PAUSE, None),
            Self::ShowRate => ("Go to Rate", icons::SCALES, command(Key::Num4)),
            Self::NewStudy => ("New study", icons::PLUS, command(Key::N)),
            Self::CreateStudy => ("Create the study", icons::PLAY, command(Key::Enter)),
            Self::OpenPack => ("Open a pack or ratings…", icons::FILE, None),
            Self::ShowEvaluate => ("Go to Evaluate", icons::CHART, command(Key::Num5)),
            Self::Compare => ("Compare", icons::PLAY, command(Key::Enter)),
            Self::ShowData => ("Go to Data", icons::DATABASE, command(Key::Num6)),
            Self::MeasureLanguage => ("Measure", icons::PLAY, None),
            Self::TryFilters => ("Try the filters", icons::FUNNEL, None),
        };
        Facts { label, icon, shortcut }
    }

    /// The workspace that carries it out.
    pub fn workspace(self) -> Option<Workspace> {
        match self {
            Self::OpenFolder | Self::OpenPictures | Self::ToggleTheme | Self::OpenSettings | Self::DownloadModel => {
                None
            }
            Self::ShowCreate
            | Self::ShowTrain
            | Self::ShowExplain
            | Self::ShowRate
            | Self::ShowEvaluate
            | Self::ShowData => None,
            Self::MeasureLanguage | Self::TryFilters => Some(Workspace::Data),
            Self::Compare => Some(Workspace::Evaluate),
            Self::NewStudy | Self::CreateStudy | Self::OpenPack => Some(Workspace::Rate),
            Self::PreviousWord | Self::NextWord | Self::AddPane | Self::ExportFigure => Some(Workspace::Explain),
            Self::NewRun | Self::StartRun | Self::QueueSweep | Self::PauseAllRuns => Some(Workspace::Train),
            _ => Some(Workspace::Create),
        }
    }

    fn works_in(self, workspace: Workspace) -> bool {
        use Command::*;
        let is_shared = matches!(
            self,
            Cancel | PreviousCaption | NextCaption | EarlierPicture | LaterPicture | ZoomIn | ZoomOut | ZoomToFit
        );
        self.workspace().is_none_or(|own| own == workspace) || (is_shared && workspace == Workspace::Explain)
    }

    pub fn tooltip(self, ctx: &Context) -> String {
        let Facts { label, shortcut, .. } = self.facts();
        shortcut.map_or_else(|| label.to_owned(), |keys| format!("{label}  ({})", ctx.format_shortcut(&keys)))
    }

    /// The commands whose keys were pressed. `focus` tells what had the keyboard before this frame.
    pub fn pressed(ctx: &Context, focus: Focus, workspace: Workspace) -> Vec<Self> {
        let is_free = |command: Self, keys: &KeyboardShortcut| match focus {
            Focus::Nothing => true,
            // Arrows move a slider or the focus itself.
            Focus::Control => {
                !matches!(keys.logical_key, Key::ArrowLeft | Key::ArrowRight | Key::ArrowUp | Key::ArrowDown)
            }
            Focus::Text => keys.modifiers.command && command != Self::UndoRemove,
        };
        ctx.input_mut(|input| {
            let copied = workspace == Workspace::Create && focus != Focus::Text && input.events.contains(&Event::Copy);
            let is_pressed = |command: &Self| {
                command.facts().shortcut.is_some_and(|keys| is_free(*command, &keys) && input.consume_shortcut(&keys))
            };
            let here = Self::ALL.into_iter().filter(|command| command.works_in(workspace));
            here.filter(is_pressed).chain(copied.then_some(Self::CopyCaption)).collect()
        })
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Focus {
    #[default]
    Nothing,
    Control,
    Text,
}

impl Focus {
    pub fn of(ctx: &Context) -> Self {
        match ctx.memory(|memory| memory.focused()) {
            None => Self::Nothing,
            Some(_) if ctx.text_edit_focused() => Self::Text,
            Some(_) => Self::Control,
        }
    }
}
