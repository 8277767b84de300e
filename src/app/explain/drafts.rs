//! Captions written from within Explain: from another word, or for a changed picture.

use std::sync::Arc;

use eframe::egui::{Button, Label, Ui, vec2};
use image::RgbImage;

use super::pane::Inquiry;
use crate::app::model::Task;
use crate::app::theme::{HALF, SMALL_CONTROL_HEIGHT};
use crate::app::{Shared, icons, widgets};
use crate::caption::{self, Browsing, Request, Writer, Written};
use crate::dataset::{self, Mode};
use crate::error::Result;
use crate::files;
use crate::picture::{Picture, PictureId};

enum State {
    Writing(Task<Written>),
    Done(Result<Written>),
}

#[derive(Default)]
pub struct Drafts(Option<(PictureId, String, State)>);

impl Drafts {
    /// `start` is the answer so far, which in sarcasm begins with its hashtag.
    pub fn rewrite(&mut self, inquiry: &Inquiry, start: &str, shared: &Shared) {
        let (hashtag, opening) = match (inquiry.subject.mode, start.trim().strip_prefix('#')) {
            (Mode::Sarcasm, Some(tag)) if !tag.contains(' ') => (dataset::clean_hashtag(tag), String::new()),
            (mode, _) => dataset::split_hashtag(mode, start),
        };
        let request = Request { hashtag, opening, mid_word: !start.ends_with(' '), ..Self::request(inquiry, shared) };
        self.start(inquiry, format!("From “{}”", start.trim()), request, None::<fn(&RgbImage) -> RgbImage>, shared);
    }

    pub fn write_for(
        &mut self,
        inquiry: &Inquiry,
        title: &str,
        change: impl Fn(&RgbImage) -> RgbImage + Send + 'static,
        shared: &Shared,
    ) {
        self.start(inquiry, title.to_owned(), Self::request(inquiry, shared), Some(change), shared);
    }

    /// Only the quick writer's, since that is the model which is explained.
    fn request(inquiry: &Inquiry, shared: &Shared) -> Request {
        let usual = shared.settings.request(Writer::Quick);
        Request {
            mode: inquiry.subject.mode,
            hashtag: None,
            opening: String::new(),
            book: Browsing::default(),
            steering: Default::default(),
            ..usual
        }
    }

    fn start(
        &mut self,
        inquiry: &Inquiry,
        title: String,
        request: Request,
        change: Option<impl Fn(&RgbImage) -> RgbImage + Send + 'static>,
        shared: &Shared,
    ) {
        let picture = Arc::clone(&inquiry.subject.picture);
        let task = shared.model.ask_as(inquiry.choice.clone(), move |captioner, reporter| {
            let changed = change.as_ref().map(|change| Picture::of_pixels(change(&picture.pixels)));
            caption::write(captioner, changed.as_ref().unwrap_or(&picture), &request, reporter)
        });
        self.0 = Some((inquiry.subject.picture.id.clone(), title, State::Writing(task)));
    }

    pub fn follow(&mut self, inquiry: Option<&Inquiry>, shared: &mut Shared) {
        self.0.take_if(|(picture, ..)| inquiry.is_none_or(|inquiry| inquiry.subject.picture.id != *picture));
        if let Some((_, _, state)) = &mut self.0
            && let State::Writing(task) = state
            && let Some(outcome) = shared.model.poll(task, &mut shared.notices)
        {
            *state = State::Done(outcome);
        }
    }

    /// Returns whether there was a job.
    pub fn cancel(&mut self) -> bool {
        self.0.take_if(|(.., state)| matches!(state, State::Writing(_))).is_some()
    }

    /// Returns a caption that the user wants explained.
    pub fn show(&mut self, ui: &mut Ui) -> Option<String> {
        let (_, title, state) = self.0.as_ref()?;
        let (mut closed, mut wanted) = (false, None);
        ui.separator();
        widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
            widgets::from_right(ui, |ui| {
                closed = widgets::icon_button(ui, icons::CLOSE, "Close the new captions", SMALL_CONTROL_HEIGHT, None)
                    .clicked();
                widgets::from_left(ui, |ui| {
                    ui.add(Label::new(widgets::bold(title, crate::app::theme::BODY_TEXT)).truncate())
                });
            });
        });
        match state {
            State::Writing(task) => {
                closed |= widgets::waiting(ui, task.progress.as_ref(), "Cancel the writing");
                ui.scroll_to_cursor(None);
            }
            State::Done(Err(error)) => widgets::problem(ui, &error.to_string(), |_| {}),
            State::Done(Ok(Written { captions, held_back, .. })) => {
                ui.spacing_mut().item_spacing.y = HALF;
                for text in
                    captions.iter().map(|caption| dataset::with_hashtag(caption.hashtag.as_deref(), &caption.text))
                {
                    widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
                        let size = vec2(ui.available_width() - SMALL_CONTROL_HEIGHT - 2.0 * HALF, SMALL_CONTROL_HEIGHT);
                        let button = Button::new((text.as_str(), eframe::egui::Atom::grow())).wrap().min_size(size);
                        let response = ui
                            .allocate_ui(size, |ui| ui.add(button))
                            .inner
                            .accessible_name(format!("New caption: {text}"));
                        wanted = wanted
                            .take()
                            .or(response.on_hover_text("Explain this caption").clicked().then(|| text.clone()));
                        if widgets::icon_button(ui, icons::COPY, "Copy", SMALL_CONTROL_HEIGHT, None)
                            .on_hover_text("Copy")
                            .clicked()
                        {
                            ui.ctx().copy_text(text.clone());
                        }
                    });
                }
                if !held_back.is_empty() {
                    ui.label(widgets::hint(
                        ui,
                        format!("{} held back as possibly offensive", files::count(held_back.len(), "candidate")),
                    ));
                }
            }
        }
        self.0.take_if(|_| closed);
        wanted
    }
}
