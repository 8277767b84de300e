//! The controls around the preview.

use std::path::Path;

use eframe::egui::{Label, TextEdit, Ui, vec2};

use super::Draft;
use crate::app::commands::Command;
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, HALF, LARGE_CONTROL_HEIGHT, SMALL_CONTROL_HEIGHT};
use crate::app::{Shared, icons, widgets};
use crate::meme::{self, Colour, Crop, Design, Face, Format, Layout};

const CHOICE_WIDTH: f32 = 248.0;
const SLIDER_WIDTH: f32 = 200.0;

pub const LAYOUTS: [(Layout, &str, &str); 3] = [
    (Layout::Classic, "Classic", "On the picture, at its top and bottom."),
    (Layout::Above, "Above", "In a bar above the picture."),
    (Layout::Below, "Below", "In a bar below the picture."),
];
const CROPS: [(Crop, &str, &str); 4] = [
    (Crop::None, "Whole", "All of the picture."),
    (Crop::Square, "Square", "1 to 1. Drag the picture to choose the part."),
    (Crop::Portrait, "Portrait", "4 to 5. Drag the picture to choose the part."),
    (Crop::Story, "Story", "9 to 16. Drag the picture to choose the part."),
];
const FACES: [(Face, &str, &str); 3] =
    [(Face::Bold, "Bold", "Anton."), (Face::Plain, "Plain", "Inter."), (Face::Comic, "Comic", "Comic Neue.")];
pub const FORMATS: [(Format, &str, &str); 3] = [
    (Format::Png, "PNG", "Exact, and large."),
    (Format::Jpg, "JPEG", "Small, and taken everywhere."),
    (Format::Webp, "WebP", "Exact, and smaller than PNG."),
];

pub fn design(ui: &mut Ui, design: &mut Design) {
    let mut layout = design.look.layout;
    widgets::segmented(ui, &mut layout, &LAYOUTS, vec2(ui.available_width(), CONTROL_HEIGHT));
    if layout != design.look.layout {
        *design = design.laid_out(layout);
    }
    let names: &[&str] = if layout == Layout::Classic { &["Top text", "Bottom text"] } else { &["Caption"] };
    for (text, name) in design.texts.iter_mut().zip(names) {
        let frame = widgets::card(ui).corner_radius(theme::SMALL_RADIUS).inner_margin(theme::margin(GAP, GAP));
        let edit = TextEdit::multiline(text).id_salt(name).hint_text(*name).char_limit(meme::MAX_CHARACTERS / 2);
        ui.add(edit.frame(frame).desired_rows(4 / names.len()).desired_width(f32::INFINITY)).accessible_name(*name);
    }

    let (size, look) = (vec2(CHOICE_WIDTH, SMALL_CONTROL_HEIGHT), &mut design.look);
    widgets::setting_row(ui, "Shape", "Of the whole meme.", |ui| widgets::segmented(ui, &mut look.crop, &CROPS, size));
    let style = look.style_mut();
    widgets::setting_row(ui, "Font", "Emoji and other scripts work in each.", |ui| {
        widgets::segmented(ui, &mut style.face, &FACES, size)
    });
    widgets::setting_row(ui, "Text", "Its size and colour. Text that is too long shrinks to fit.", |ui| {
        colour(ui, &mut style.colour, "Text colour");
        widgets::slider(ui, &mut style.size, meme::SIZES, "Text size", SLIDER_WIDTH).on_hover_text("Size");
    });
    widgets::setting_row(ui, "Outline", "Its width and colour.", |ui| {
        colour(ui, &mut style.outline_colour, "Outline colour");
        widgets::slider(ui, &mut style.outline, meme::OUTLINES, "Outline width", SLIDER_WIDTH).on_hover_text("Width");
    });
    widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
        widgets::checkbox(ui, &mut look.style_mut().capitals, "Capitals");
        if layout != Layout::Classic {
            widgets::from_right(ui, |ui| {
                colour(ui, &mut look.bar, "Bar colour");
                ui.label("Bar");
            });
        }
    });
    widgets::advice(ui, "Drag a text to move it; a double click puts it back. Up and Down try the other captions.");
}

fn colour(ui: &mut Ui, Colour(rgb): &mut Colour, name: &str) {
    ui.spacing_mut().interact_size = vec2(LARGE_CONTROL_HEIGHT, SMALL_CONTROL_HEIGHT);
    ui.visuals_mut().widgets.inactive.bg_fill = theme::palette(ui).muted;
    ui.color_edit_button_srgb(rgb).accessible_name(name).on_hover_text(name);
}

pub fn export(ui: &mut Ui, is_busy: bool, shared: &mut Shared) {
    let usual = super::save_folder(shared).display().to_string();
    widgets::row(ui, CONTROL_HEIGHT, |ui| {
        widgets::segmented(ui, &mut shared.settings.meme_format, &FORMATS, vec2(144.0, CONTROL_HEIGHT));
        widgets::field(
            ui,
            &mut shared.settings.meme_folder,
            "Folder for memes",
            &usual,
            Some(icons::FOLDER),
            ui.available_width(),
        )
        .on_hover_text(format!("Save puts memes in {usual}, and never over another file."));
    });
    widgets::row(ui, LARGE_CONTROL_HEIGHT, |ui| {
        let width = ui.available_width() - 2.0 * (LARGE_CONTROL_HEIGHT + GAP);
        let save = widgets::primary_button(ui, Command::SaveMeme, if is_busy { "Working…" } else { "Save" }, width);
        shared.commands.extend(save.clicked().then_some(Command::SaveMeme));
        for command in [Command::CopyMeme, Command::SaveMemeAs] {
            shared
                .commands
                .extend(widgets::command_icon(ui, command, LARGE_CONTROL_HEIGHT, None).clicked().then_some(command));
        }
    });
}

pub fn toolbar(ui: &mut Ui, draft: &Draft, size: Option<[u32; 2]>, saved: Option<&Path>, commands: &mut Vec<Command>) {
    widgets::row(ui, CONTROL_HEIGHT, |ui| {
        ui.spacing_mut().item_spacing.x = HALF;
        let Draft { design, history, .. } = draft;
        for (command, is_possible) in
            [(Command::UndoMeme, history.has_undo(design)), (Command::RedoMeme, history.has_redo(design))]
        {
            let button = |ui: &mut Ui| widgets::command_icon(ui, command, CONTROL_HEIGHT, None);
            commands.extend(ui.add_enabled(is_possible, button).clicked().then_some(command));
        }
        widgets::from_right(ui, |ui| {
            size.into_iter().for_each(|[width, height]| _ = ui.label(widgets::hint(ui, format!("{width} × {height}"))));
            ui.add_space(GAP);
            if let Some(file) = saved {
                widgets::from_left(ui, |ui| {
                    ui.add(Label::new(widgets::hint(ui, format!("Last saved as {}", file.display()))).truncate())
                });
            }
        });
    });
}
