//! The rater's keyboard.

use eframe::egui::{Context, Event, Key};

use crate::study::sitting::Action;

pub enum Press {
    Do(Action),
    Comment,
    Stop,
}

fn digit(key: Key) -> Option<u8> {
    key.name().parse().ok().filter(|digit| *digit > 0)
}

/// This frame's, in order. A key that is held down counts once.
pub fn pressed(ctx: &Context) -> Vec<Press> {
    let press = |event: &Event| {
        let &Event::Key { key, physical_key, pressed: true, repeat: false, modifiers } = event else { return None };
        // By its place too, since some keyboards have their digits under Shift.
        let point = digit(key).or(physical_key.and_then(digit));
        let action = match key {
            _ if modifiers.command || modifiers.alt => return None,
            Key::Backspace | Key::ArrowUp => Action::Up,
            Key::ArrowDown => Action::Down,
            Key::ArrowLeft => Action::Back,
            Key::ArrowRight | Key::S => Action::Skip,
            Key::F => Action::ToggleOffensive,
            Key::C => return Some(Press::Comment),
            Key::Escape => return Some(Press::Stop),
            _ => Action::Rate(None, point?),
        };
        Some(Press::Do(action))
    };
    ctx.input(|input| input.events.iter().filter_map(press).collect())
}
