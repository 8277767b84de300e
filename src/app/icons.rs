//! Code points in the Phosphor icon font.

pub const CARET_DOWN: &str = "\u{e136}";
pub const CARET_RIGHT: &str = "\u{e13a}";
pub const CHIP: &str = "\u{e610}";
pub const CLOSE: &str = "\u{e4f6}";
pub const COPY: &str = "\u{e1ca}";
pub const DOWNLOAD: &str = "\u{e20c}";
pub const EYE: &str = "\u{e220}";
pub const FIT: &str = "\u{e1d0}";
pub const FOLDER: &str = "\u{e256}";
pub const GEAR: &str = "\u{e272}";
pub const HASH: &str = "\u{e2a2}";
pub const INFO: &str = "\u{e2ce}";
pub const MINUS: &str = "\u{e32a}";
pub const MOON: &str = "\u{e330}";
pub const PENCIL: &str = "\u{e3b4}";
pub const PICTURE: &str = "\u{e2ca}";
pub const PLUS: &str = "\u{e3d4}";
pub const SPARKLE: &str = "\u{e6a2}";
pub const SPEECH: &str = "\u{e178}";
pub const STAR: &str = "\u{e46a}";
pub const TRASH: &str = "\u{e4a6}";
pub const WARNING: &str = "\u{e4e2}";
