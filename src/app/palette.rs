//! Every command by name, and the sheet of their keys.

use eframe::egui::{Button, Context, Key, Label, Modifiers, RichText, ScrollArea, Ui, vec2};

use super::commands::{Command, Workspace};
use super::theme::{self, CONTROL_HEIGHT, GAP, SMALL_CONTROL_HEIGHT};
use super::{icons, widgets};

const WIDTH: f32 = 480.0;
const SHEET_WIDTH: f32 = 864.0;
const LIST_HEIGHT: f32 = 352.0;

#[derive(Default)]
pub struct Palette {
    typed: String,
    place: usize,
}

impl Palette {
    /// Those of `workspace` come before those that work anywhere.
    fn matches(&self, workspace: Workspace) -> Vec<Command> {
        let typed = self.typed.to_lowercase();
        let fits = |command: &Command| {
            typed.split_whitespace().all(|word| command.facts().label.to_lowercase().contains(word))
        };
        let offered = Command::ALL.into_iter().filter(|it| it.works_in(workspace) && *it != Command::OpenPalette);
        let mut found: Vec<Command> = offered.filter(fits).collect();
        found.sort_by_key(|command| command.workspace().is_none());
        found
    }

    /// Returns whether it stays open.
    pub fn show(&mut self, ctx: &Context, workspace: Workspace, commands: &mut Vec<Command>) -> bool {
        let pressed = |key| ctx.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        let (step, is_entered) =
            (isize::from(pressed(Key::ArrowDown)) - isize::from(pressed(Key::ArrowUp)), pressed(Key::Enter));
        let modal = widgets::dialog(ctx, "palette", WIDTH, |ui| {
            let field =
                widgets::field(ui, &mut self.typed, "Command", "Type a command…", Some(icons::MAGNIFIER), WIDTH);
            field.request_focus();
            let found = self.matches(workspace);
            self.place = if field.changed() {
                0
            } else {
                self.place.saturating_add_signed(step).min(found.len().saturating_sub(1))
            };
            let mut chosen = found.get(self.place).copied().filter(|_| is_entered);
            ScrollArea::vertical().auto_shrink(false).max_height(LIST_HEIGHT).min_scrolled_height(LIST_HEIGHT).show(
                ui,
                |ui| {
                    ui.spacing_mut().item_spacing.y = 0.0;
                    if found.is_empty() {
                        widgets::advice(ui, "Nothing here has that name. Each workspace has commands of its own.");
                    }
                    for (place, command) in found.into_iter().enumerate() {
                        let facts = command.facts();
                        let keys = facts.shortcut.map(|keys| ctx.format_shortcut(&keys)).unwrap_or_default();
                        let row = Button::selectable(place == self.place, facts.label)
                            .right_text(RichText::new(keys).small());
                        let row = ui
                            .add(row.min_size(vec2(ui.available_width(), CONTROL_HEIGHT)))
                            .accessible_name(format!("Do: {}", facts.label));
                        if place == self.place && (step != 0 || field.changed()) {
                            row.scroll_to_me(None);
                        }
                        chosen = chosen.or(row.clicked().then_some(command));
                    }
                },
            );
            chosen
        });
        commands.extend(modal.inner);
        modal.inner.is_none() && !modal.should_close()
    }
}

/// Returns whether it stays open.
pub fn shortcut_sheet(ctx: &Context) -> bool {
    use Workspace::*;
    let columns: [&[Option<Workspace>]; 3] = [
        &[None, Some(Train), Some(Rate), Some(Evaluate)],
        &[Some(Create), Some(Library)],
        &[Some(Meme), Some(Batch), Some(Explain)],
    ];
    let modal = widgets::dialog(ctx, "shortcuts", SHEET_WIDTH, |ui| {
        let closed = widgets::dialog_title(ui, "Shortcuts", |_| {});
        let height = ctx.content_rect().height() - 8.0 * theme::WIDE;
        ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
            ui.spacing_mut().item_spacing = vec2(2.0 * theme::WIDE, 0.0);
            ui.columns(columns.len(), |all| {
                all.iter_mut().zip(columns).for_each(|(ui, groups)| groups.iter().for_each(|it| group(ui, *it)))
            });
        });
        closed
    });
    !modal.inner && !modal.should_close()
}

fn group(ui: &mut Ui, workspace: Option<Workspace>) {
    widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
        ui.label(widgets::bold(workspace.map_or("Anywhere", Workspace::name), theme::BODY_TEXT))
    });
    for facts in Command::ALL.into_iter().filter(|it| it.workspace() == workspace).map(Command::facts) {
        let Some(keys) = facts.shortcut else { continue };
        widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
            ui.spacing_mut().item_spacing.x = GAP;
            widgets::from_right(ui, |ui| {
                ui.label(widgets::hint(ui, ui.ctx().format_shortcut(&keys)));
                widgets::from_left(ui, |ui| ui.add(Label::new(facts.label).truncate()));
            });
        });
    }
    ui.add_space(GAP);
}
