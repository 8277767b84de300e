//! Everything that the user can ask for by a button or a key, with its label, tooltip and shortcut.

use eframe::egui::{Context, Event, Key, KeyboardShortcut, Modifiers};

use super::icons;

/// One line for each command, under the workspace that carries it out, so that none can be left out of a list.
macro_rules! commands {
    ($($workspace:expr => { $($name:ident: $label:expr, $icon:expr, $shortcut:expr;)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command {
            $($($name,)*)*
        }

        impl Command {
            pub const ALL: [Self; [$($(Self::$name,)*)*].len()] = [$($(Self::$name,)*)*];

            pub fn facts(self) -> Facts {
                match self {
                    $($(Self::$name => Facts { label: $label, icon: $icon, shortcut: $shortcut },)*)*
                }
            }

            pub fn workspace(self) -> Option<Workspace> {
                match self {
                    $($(Self::$name)|* => $workspace,)*
                }
            }
        }
    };
}

// A shortcut with Shift comes before the same one without, which would match it too.
commands! {
    None => {
        OpenFolder: "Open a folder…", icons::FOLDER, shifted(Key::O);
        OpenPictures: "Open pictures…", icons::PICTURE, command(Key::O);
        OpenPalette: "Find a command…", icons::COMMAND, command(Key::K);
        ShowShortcuts: "Shortcuts", icons::KEYBOARD, bare(Key::F1);
        ToggleTheme: "Switch between light and dark", icons::MOON, None;
        OpenSettings: "Settings…", icons::GEAR, command(Key::Comma);
        DownloadModel: "Download the model", icons::DOWNLOAD, None;
        ShowCreate: "Go to Create", icons::SPARKLE, command(Key::Num1);
        ShowMeme: "Go to Meme", icons::SMILEY, shifted(Key::M);
        ShowBatch: "Go to Batch", icons::GRID, command(Key::B);
        ShowLibrary: "Go to Library", icons::BOOKS, command(Key::L);
        ShowTrain: "Go to Train", icons::BARBELL, command(Key::Num2);
        ShowExplain: "Go to Explain", icons::MAGNIFIER, command(Key::Num3);
        ShowRate: "Go to Rate", icons::SCALES, command(Key::Num4);
        ShowEvaluate: "Go to Evaluate", icons::CHART, command(Key::Num5);
        ShowData: "Go to Data", icons::DATABASE, command(Key::Num6);
    }
    Some(Workspace::Create) => {
        Write: "Write captions", icons::SPARKLE, command(Key::Enter);
        Cancel: "Cancel", icons::CLOSE, bare(Key::Escape);
        CloseAllPictures: "Close all pictures", icons::CLOSE, shifted(Key::W);
        ClosePicture: "Close this picture", icons::CLOSE, command(Key::W);
        PreviousPicture: "Previous picture", "", bare(Key::ArrowLeft);
        NextPicture: "Next picture", "", bare(Key::ArrowRight);
        EarlierPicture: "Picture before", icons::CARET_LEFT, bare(Key::PageUp);
        LaterPicture: "Picture after", icons::CARET_RIGHT, bare(Key::PageDown);
        PreviousCaption: "Previous caption", "", bare(Key::ArrowUp);
        NextCaption: "Next caption", "", bare(Key::ArrowDown);
        CopyCaption: "Copy", icons::COPY, bare(Key::C);
        StarCaption: "Star", icons::STAR, bare(Key::S);
        EditCaption: "Edit", icons::PENCIL, bare(Key::E);
        RemoveCaption: "Remove", icons::TRASH, bare(Key::Delete);
        UndoRemove: "Undo", "", command(Key::Z);
        MakeMeme: "Make a meme", icons::SMILEY, bare(Key::M);
        MoreLikeThis: "More like this", icons::WAND, bare(Key::L);
        ToggleHeatmap: "Heatmap", icons::EYE, bare(Key::H);
        ToggleWords: "Words in the picture", icons::TEXT, bare(Key::T);
        ToggleObjects: "Objects in the picture", icons::BOX, bare(Key::B);
        ZoomIn: "Zoom in", icons::PLUS, bare(Key::Plus);
        ZoomOut: "Zoom out", icons::MINUS, bare(Key::Minus);
        ZoomToFit: "Fit to the window", icons::FIT, bare(Key::Num0);
    }
    Some(Workspace::Meme) => {
        SaveMemeAs: "Save the meme as…", icons::EXPORT, shifted(Key::S);
        SaveMeme: "Save the meme", icons::SAVE, command(Key::S);
        CopyMeme: "Copy the meme", icons::COPY, bare(Key::C);
        RedoMeme: "Redo", icons::REDO, shifted(Key::Z);
        UndoMeme: "Undo", icons::UNDO, command(Key::Z);
    }
    Some(Workspace::Batch) => {
        NewBatch: "New batch", icons::PLUS, command(Key::N);
        RunBatch: "Start or pause", icons::PLAY, command(Key::Enter);
        ExportBatch: "Export…", icons::EXPORT, command(Key::E);
        KeepTile: "Keep", icons::CHECK, bare(Key::K);
        DropTile: "Drop", icons::CLOSE, bare(Key::X);
        OtherCaption: "Another caption", icons::REFRESH, bare(Key::N);
        EditTile: "Edit", icons::PENCIL, bare(Key::E);
        TileLeft: "Move left", "", bare(Key::ArrowLeft);
        TileRight: "Move right", "", bare(Key::ArrowRight);
        TileUp: "Move up", "", bare(Key::ArrowUp);
        TileDown: "Move down", "", bare(Key::ArrowDown);
    }
    Some(Workspace::Library) => {
        FindCaptions: "Search", icons::MAGNIFIER, command(Key::F);
        BackUp: "Back up…", icons::ARCHIVE, None;
    }
    Some(Workspace::Train) => {
        NewRun: "New run", icons::PLUS, command(Key::N);
        StartRun: "Start training", icons::PLAY, command(Key::Enter);
        QueueSweep: "Queue the paper's sweep", icons::STACK, None;
        PauseAllRuns: "Pause all runs", icons::PAUSE, None;
    }
    Some(Workspace::Explain) => {
        PreviousWord: "Previous word", "", bare(Key::ArrowLeft);
        NextWord: "Next word", "", bare(Key::ArrowRight);
        AddPane: "Add a pane", icons::COLUMNS, command(Key::D);
        ExportFigure: "Export the figure…", icons::EXPORT, command(Key::E);
    }
    Some(Workspace::Rate) => {
        NewStudy: "New study", icons::PLUS, command(Key::N);
        CreateStudy: "Create the study", icons::PLAY, command(Key::Enter);
        OpenPack: "Open a pack or ratings…", icons::FILE, None;
    }
    Some(Workspace::Evaluate) => {
        Compare: "Compare", icons::PLAY, command(Key::Enter);
    }
    Some(Workspace::Data) => {
        MeasureLanguage: "Measure", icons::PLAY, None;
        TryFilters: "Try the filters", icons::FUNNEL, None;
    }
}

fn bare(key: Key) -> Option<KeyboardShortcut> {
    Some(KeyboardShortcut::new(Modifiers::NONE, key))
}

fn command(key: Key) -> Option<KeyboardShortcut> {
    Some(KeyboardShortcut::new(Modifiers::COMMAND, key))
}

fn shifted(key: Key) -> Option<KeyboardShortcut> {
    Some(KeyboardShortcut::new(Modifiers::COMMAND | Modifiers::SHIFT, key))
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Workspace {
    #[default]
    Create,
    Meme,
    Batch,
    Library,
    Train,
    Explain,
    Rate,
    Evaluate,
    Data,
}

impl Workspace {
    /// In the rail's order, each with the command that goes there.
    pub const ALL: [(Self, Command); 9] = [
        (Self::Create, Command::ShowCreate),
        (Self::Meme, Command::ShowMeme),
        (Self::Batch, Command::ShowBatch),
        (Self::Library, Command::ShowLibrary),
        (Self::Train, Command::ShowTrain),
        (Self::Explain, Command::ShowExplain),
        (Self::Rate, Command::ShowRate),
        (Self::Evaluate, Command::ShowEvaluate),
        (Self::Data, Command::ShowData),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1.facts().label.trim_start_matches("Go to ")
    }

    /// Whether it works on the filmstrip's pictures.
    pub fn shows_pictures(self) -> bool {
        matches!(self, Self::Create | Self::Meme | Self::Explain)
    }
}

pub struct Facts {
    pub label: &'static str,
    pub icon: &'static str,
    pub shortcut: Option<KeyboardShortcut>,
}

impl Command {
    pub fn works_in(self, workspace: Workspace) -> bool {
        use Command::*;
        let is_lent = match self {
            PreviousCaption | NextCaption | EarlierPicture | LaterPicture => workspace.shows_pictures(),
            Cancel | ZoomIn | ZoomOut | ZoomToFit => workspace == Workspace::Explain,
            PreviousPicture | NextPicture | CloseAllPictures | ClosePicture => workspace == Workspace::Meme,
            _ => false,
        };
        is_lent || self.workspace().is_none_or(|own| own == workspace)
    }

    pub fn tooltip(self, ctx: &Context) -> String {
        let Facts { label, shortcut, .. } = self.facts();
        shortcut.map_or_else(|| label.to_owned(), |keys| format!("{label}  ({})", ctx.format_shortcut(&keys)))
    }

    /// The commands whose keys were pressed. `focus` tells what had the keyboard before this frame.
    pub fn pressed(ctx: &Context, focus: Focus, workspace: Workspace) -> Vec<Self> {
        let is_free = |keys: &KeyboardShortcut| match focus {
            Focus::Nothing => true,
            // Arrows move a slider or the focus itself.
            Focus::Control => {
                !matches!(keys.logical_key, Key::ArrowLeft | Key::ArrowRight | Key::ArrowUp | Key::ArrowDown)
            }
            Focus::Text => keys.modifiers.command && keys.logical_key != Key::Z,
        };
        ctx.input_mut(|input| {
            let is_copying = focus != Focus::Text && input.events.contains(&Event::Copy);
            let copy = [Self::CopyCaption, Self::CopyMeme].into_iter().find(|it| is_copying && it.works_in(workspace));
            let is_pressed = |command: &Self| {
                command.facts().shortcut.is_some_and(|keys| is_free(&keys) && input.consume_shortcut(&keys))
            };
            let here = Self::ALL.into_iter().filter(|command| command.works_in(workspace));
            here.filter(is_pressed).chain(copy).collect()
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
