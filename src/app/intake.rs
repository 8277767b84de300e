//! The ways that pictures come in: dialog, drop, paste, samples and the command line.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use eframe::egui::{ColorImage, Context, Event};
use image::RgbaImage;
use rfd::{AsyncFileDialog, FileHandle};

use super::commands::Focus;
use super::notices::Notices;
use crate::error::{Error, Result};
use crate::jobs::{Job, Wake, Worker};
use crate::picture::{self, samples::Sample};

/// No person answers a dialog this quickly.
const NEVER_OPENED: Duration = Duration::from_millis(250);

/// The pictures behind each given path, or why it has none.
type Found = Vec<Result<Vec<PathBuf>>>;

/// An open dialog, and what its answer is for.
pub struct Picking<Purpose = (), Picked = PathBuf>(Option<(Purpose, Job<Option<Picked>>)>);

impl<Purpose, Picked> Default for Picking<Purpose, Picked> {
    fn default() -> Self {
        Self(None)
    }
}

impl<Purpose, Picked> Picking<Purpose, Picked> {
    pub fn start(&mut self, purpose: Purpose, dialog: Job<Option<Picked>>) {
        self.0 = Some((purpose, dialog));
    }

    /// What was picked, once it has been.
    pub fn poll(&mut self, notices: &mut Notices) -> Option<(Purpose, Picked)> {
        let answer = self.0.as_ref()?.1.poll(drop)?;
        Some((self.0.take()?.0, answer.map_err(|error| notices.warn(error)).ok()??))
    }
}

pub struct Intake {
    /// Its state is the folder for pictures that have no file of their own.
    worker: Worker<PathBuf>,
    /// Dialogs wait on their own thread, so that an open one holds nothing else up.
    dialogs: Worker<()>,
    jobs: Vec<Job<Found>>,
}

impl Intake {
    pub fn new(data_folder: &Path, wake: &Wake) -> Self {
        let worker = Worker::spawn("intake", data_folder.join(crate::library::PICTURES), wake.clone());
        Self { worker, dialogs: Worker::spawn("dialogs", (), wake.clone()), jobs: Vec::new() }
    }

    pub fn open(&mut self, paths: Vec<PathBuf>) {
        self.jobs.push(self.worker.submit(move |_, _| Ok(find_all(&paths))));
    }

    pub fn open_sample(&mut self, sample: &'static Sample) {
        self.jobs.push(self.worker.submit(|folder, _| Ok(find_all(&[sample.unpack(folder)?]))));
    }

    pub fn ask_for_pictures(&mut self) {
        let answer = filtered("Open pictures", "Pictures", picture::EXTENSIONS).pick_files();
        self.jobs.push(self.dialogs.submit(|(), _| Ok(find_all(&chosen(answer)?))));
    }

    pub fn ask_for_folder(&mut self) {
        let answer = AsyncFileDialog::new().set_title("Open a folder of pictures").pick_folders();
        self.jobs.push(self.dialogs.submit(|(), _| Ok(find_all(&chosen(answer)?))));
    }

    /// Asks for one folder, for the caller's own use.
    pub fn pick_folder(&self, title: &str) -> Job<Option<PathBuf>> {
        let answer = AsyncFileDialog::new().set_title(title).pick_folder();
        self.dialogs.submit(|(), _| Ok(chosen(async { answer.await.map(|folder| vec![folder]) })?.pop()))
    }

    pub fn pick_file(&self, title: &str, endings: &[&str]) -> Job<Option<PathBuf>> {
        let answer = filtered(title, &endings.join(", "), endings).pick_file();
        self.dialogs.submit(|(), _| Ok(chosen(async { answer.await.map(|file| vec![file]) })?.pop()))
    }

    /// The dialog asks before it replaces a file.
    pub fn pick_new_file(&self, title: &str, name: &str) -> Job<Option<PathBuf>> {
        let answer = AsyncFileDialog::new().set_title(title).set_file_name(name).save_file();
        self.dialogs.submit(|(), _| Ok(chosen(async { answer.await.map(|file| vec![file]) })?.pop()))
    }

    pub fn pick_files(&self, title: &str, endings: &[&str]) -> Job<Option<Vec<PathBuf>>> {
        let answer = filtered(title, &endings.join(", "), endings).pick_files();
        self.dialogs.submit(|(), _| Ok(Some(chosen(answer)?).filter(|files| !files.is_empty())))
    }

    /// Takes up this frame's dropped files and pastes.
    pub fn receive(&mut self, ctx: &Context, dropped: Vec<PathBuf>, focus: Focus, notices: &mut Notices) {
        if !dropped.is_empty() {
            self.open(dropped);
        }
        ctx.input(|input| {
            for event in &input.events {
                match event {
                    Event::PasteImage(pixels) => {
                        let pixels = pixels.clone();
                        self.jobs.push(
                            self.worker.submit(move |folder, _| {
                                Ok(find_all(&[picture::keep_pasted(&rgba(&pixels), folder)?]))
                            }),
                        );
                    }
                    Event::Paste(text) if focus != Focus::Text => match pasted_paths(text) {
                        paths if paths.is_empty() => notices
                            .warn("The clipboard holds text. Copy a picture, or a picture's file, and paste again"),
                        paths => self.open(paths),
                    },
                    _ => {}
                }
            }
        });
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        !self.jobs.is_empty()
    }

    /// The pictures that have arrived since the last call.
    pub fn poll(&mut self, notices: &mut Notices) -> Vec<PathBuf> {
        let mut arrived = Vec::new();
        self.jobs.retain(|job| {
            let Some(outcome) = job.poll(drop) else { return true };
            for found in outcome.unwrap_or_else(|error| vec![Err(error)]) {
                match found {
                    Ok(paths) => arrived.extend(paths),
                    Err(error) => notices.warn(error),
                }
            }
            false
        });
        arrived
    }
}

/// On Linux a filter minds the letter case.
fn filtered(title: &str, kind: &str, endings: &[&str]) -> AsyncFileDialog {
    let endings: Vec<String> =
        endings.iter().flat_map(|ending| [ending.to_lowercase(), ending.to_uppercase()]).collect();
    AsyncFileDialog::new().set_title(title).add_filter(kind, &endings).add_filter("All files", &["*"])
}

/// Absolute, so that the filmstrip finds them again from another working folder.
fn find_all(paths: &[PathBuf]) -> Found {
    paths.iter().map(|path| picture::find(&std::path::absolute(path).unwrap_or_else(|_| path.clone()))).collect()
}

/// rfd gives the same answer for a cancelled dialog as for a desktop that has none to show.
fn chosen(answer: impl Future<Output = Option<Vec<FileHandle>>>) -> Result<Vec<PathBuf>> {
    let asked = Instant::now();
    match pollster::block_on(answer) {
        None if cfg!(target_os = "linux") && asked.elapsed() < NEVER_OPENED => Err(Error::Input(
            "no file dialog opened. Install xdg-desktop-portal or zenity, or drop the files on the window".to_owned(),
        )),
        files => Ok(files.into_iter().flatten().map(PathBuf::from).collect()),
    }
}

/// File managers copy files as lines of paths or of `file:` addresses.
fn pasted_paths(text: &str) -> Vec<PathBuf> {
    let path = |line: &str| match url::Url::parse(line) {
        Ok(address) if address.scheme() == "file" => address.to_file_path().ok(),
        _ => Some(PathBuf::from(line)).filter(|path| path.is_absolute()),
    };
    text.lines().filter_map(|line| path(line.trim().trim_matches('"'))).collect()
}

fn rgba(pixels: &ColorImage) -> RgbaImage {
    let pixel = |x: u32, y: u32| pixels[(x as usize, y as usize)].to_srgba_unmultiplied().into();
    RgbaImage::from_fn(pixels.width() as u32, pixels.height() as u32, pixel)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn pasted_text_gives_files_and_nothing_else() {
        let text =
            "copy\nfile:///photos/caf%C3%A9%20%231.jpg\r\n\"/photos/b #2.png\"\nhttps://example.com/c.png\nhello";
        assert_eq!(pasted_paths(text), [Path::new("/photos/café #1.jpg"), Path::new("/photos/b #2.png")]);
    }
}
