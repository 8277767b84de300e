//! Drives the window in tests as a user would, finding controls by their accessible names.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use eframe::egui::accesskit::Toggled;
use eframe::egui::{DroppedFile, Event, Key, Modifiers, Role};
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};

use super::{Launch, Studio};

/// Only so that a broken test ends.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Window {
    pub harness: Harness<'static, Studio>,
}

impl Window {
    pub fn launch(launch: Launch) -> Self {
        let builder = Harness::builder().with_size([1280.0, 1000.0]);
        Self { harness: builder.build_eframe(|context| Studio::new(&context.egui_ctx, launch)) }
    }

    pub fn until(&mut self, what: &str, is_so: impl Fn(&Harness<Studio>) -> bool) -> &mut Self {
        let start = Instant::now();
        // A picture that is still on its way would bring Create back, and be read anew.
        while self.harness.state().intake.is_busy() || !is_so(&self.harness) {
            assert!(start.elapsed() < PATIENCE, "waited in vain for {what}: {:#?}", self.harness.root());
            std::thread::sleep(Duration::from_millis(1));
            self.harness.step();
        }
        // Lets the layout settle, so that a click lands where the control now is.
        self.harness.run_steps(3);
        self
    }

    pub fn see(&mut self, text: &str) -> &mut Self {
        self.until(text, |harness| harness.query_all_by_label_contains(text).next().is_some())
    }

    pub fn lose(&mut self, text: &str) -> &mut Self {
        self.until(text, |harness| harness.query_all_by_label_contains(text).next().is_none())
    }

    /// By its whole name, since other text that has the name in it may come sooner.
    fn await_control(&mut self, name: &str) -> &mut Self {
        self.until(name, |harness| harness.query_all_by_label(name).next().is_some())
    }

    /// Clicks the first control of that name.
    pub fn click(&mut self, name: &str) -> &mut Self {
        self.await_control(name).harness.get_all_by_label(name).next().unwrap().click();
        self.harness.run_steps(3);
        self
    }

    /// Scrolls to the control first.
    pub fn reach(&mut self, name: &str) -> &mut Self {
        self.await_control(name).harness.get_by_label(name).scroll_to_me();
        self.harness.run_steps(8);
        self.click(name)
    }

    pub fn enter(&mut self, field: &str, text: &str) -> &mut Self {
        self.click(field).harness.event(Event::Text(text.to_owned()));
        self.press(Key::Enter)
    }

    /// Types over what a field or a number holds.
    pub fn replace(&mut self, field: &str, text: &str) -> &mut Self {
        self.await_control(field).harness.get_by_label(field).focus();
        self.harness.run_steps(3);
        self.chord(Modifiers::COMMAND, Key::A).harness.event(Event::Text(text.to_owned()));
        self.press(Key::Enter)
    }

    pub fn drop_file(&mut self, path: &Path) -> &mut Self {
        self.harness.input_mut().dropped_files.push(Arc::new(Dropped(path.to_owned())));
        self.harness.run_steps(3);
        self
    }

    pub fn press(&mut self, key: Key) -> &mut Self {
        self.chord(Modifiers::NONE, key)
    }

    pub fn chord(&mut self, modifiers: Modifiers, key: Key) -> &mut Self {
        self.harness.key_press_modifiers(modifiers, key);
        self.harness.run_steps(3);
        self
    }

    /// Stands in for a slow disk: the library does nothing until the result is dropped.
    pub fn hold_library(&self) -> mpsc::Sender<()> {
        let (hold, release) = mpsc::channel();
        drop(self.harness.state().shared.store.read(move |_| Ok(release.recv().ok())));
        hold
    }

    /// Until the window has heard of all that it has asked of the library.
    pub fn await_library(&mut self) -> &mut Self {
        self.harness.state().shared.store.read(|_| Ok(())).wait(drop).unwrap();
        self.harness.run_steps(3);
        self
    }

    pub fn captions(&self) -> Vec<String> {
        let text = |card: egui_kittest::Node| card.accesskit_node().label().unwrap().replace("Caption: ", "");
        self.harness.query_all_by_role(Role::ListBoxOption).map(text).collect()
    }

    pub fn stars(&self) -> Vec<bool> {
        self.harness
            .query_all_by_label("Star")
            .map(|star| star.accesskit_node().toggled() == Some(Toggled::True))
            .collect()
    }
}

pub fn sample(name: &str) -> PathBuf {
    crate::files::in_project(&format!("assets/samples/{name}.jpg"))
}

#[derive(Debug)]
struct Dropped(PathBuf);

impl DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        unreachable!("files are read off the UI thread")
    }
}
