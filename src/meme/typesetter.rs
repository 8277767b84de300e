//! The fonts, and text that is shaped, wrapped and shrunk to fit a box.

use std::borrow::Cow;
use std::sync::Arc;

use fontique::{Blob, Collection, CollectionOptions, FontInfoOverride, GenericFamily};
use parley::{
    Alignment, AlignmentOptions, FontContext, FontFamily, FontFamilyName, LayoutContext, LineHeight, OverflowWrap,
    StyleProperty,
};

use super::Face;

const EMOJI: &str = "Punchline emoji";
/// The first three are in the order of [`Face`]. The rest stand in for letters that a face lacks.
static FONTS: [(&str, &[u8]); 7] = [
    ("Punchline bold", include_bytes!("../../assets/fonts/Anton.ttf")),
    ("Punchline plain", include_bytes!("../../assets/fonts/Inter-SemiBold.ttf")),
    ("Punchline comic", include_bytes!("../../assets/fonts/ComicNeue-Bold.ttf")),
    ("Punchline Arabic", include_bytes!("../../assets/fonts/NotoSansArabic-Bold.ttf")),
    ("Punchline Hebrew", include_bytes!("../../assets/fonts/NotoSansHebrew-Bold.ttf")),
    ("Punchline CJK", include_bytes!("../../assets/fonts/WenQuanYiMicroHei.ttc")),
    (EMOJI, include_bytes!("../../assets/fonts/NotoColorEmoji.ttf")),
];
const LINE_HEIGHT: f32 = 1.2;
const SHRINK: f32 = 0.94;
/// Below this part of the wanted size, a long word is broken rather than shrunk further.
const WHOLE_WORDS_TO: f32 = 0.5;
const SMALLEST: f32 = 0.02;

pub type Lines = parley::Layout<()>;

/// Text, and the box that it has to fit.
pub struct Setting<'a> {
    pub text: &'a str,
    pub face: Face,
    pub size: f32,
    pub room: [f32; 2],
    pub is_centred: bool,
}

/// It finds its fonts when it is first used, so it can be made on any thread.
#[derive(Default)]
pub struct Typesetter {
    fonts: Option<FontContext>,
    layouts: LayoutContext<()>,
}

impl Typesetter {
    /// For the window's own text.
    pub fn fallback_fonts() -> &'static [(&'static str, &'static [u8])] {
        &FONTS[3..6]
    }

    /// The lines, and the size that they came to.
    pub(super) fn set(&mut self, setting: &Setting) -> (Lines, f32) {
        let ([width, height], mut size) = (setting.room, setting.size);
        loop {
            let mut lines = self.shape(setting, size);
            lines.break_all_lines(Some(width));
            if (lines.width() <= width && lines.height() <= height) || size < SMALLEST * setting.size {
                if setting.is_centred {
                    even_out(&mut lines, width);
                }
                return (lines, size);
            }
            size *= SHRINK;
        }
    }

    fn shape(&mut self, setting: &Setting, size: f32) -> Lines {
        let fonts = self.fonts.get_or_insert_with(load_fonts);
        let names = [&FONTS[setting.face as usize], &FONTS[1]].into_iter().chain(&FONTS[3..]);
        let families: Vec<_> = names.map(|(name, _)| FontFamilyName::named(name)).collect();
        let mut builder = self.layouts.ranged_builder(fonts, setting.text, 1.0, false);
        builder.push_default(StyleProperty::FontFamily(FontFamily::List(Cow::Owned(families))));
        builder.push_default(StyleProperty::FontSize(size));
        builder.push_default(StyleProperty::LineHeight(LineHeight::FontSizeRelative(LINE_HEIGHT)));
        if size < WHOLE_WORDS_TO * setting.size {
            builder.push_default(StyleProperty::OverflowWrap(OverflowWrap::Anywhere));
        }
        // A text font may have a plain outline for an emoji, such as a heart, and would come first.
        for (start, emoji) in emoji_in(setting.text) {
            builder.push(StyleProperty::FontFamily(FontFamily::named(EMOJI)), start..start + emoji.len());
        }
        let mut lines = builder.build(setting.text);
        let alignment = if setting.is_centred { Alignment::Center } else { Alignment::Start };
        lines.set_alignment(alignment, AlignmentOptions::default());
        lines
    }
}

fn emoji_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    static SHOWN_AS_EMOJI: std::sync::LazyLock<Option<regex::Regex>> =
        std::sync::LazyLock::new(|| regex::Regex::new(r"\p{Emoji_Presentation}|\x{fe0f}").ok());
    unicode_segmentation::UnicodeSegmentation::grapheme_indices(text, true)
        .filter(|(_, cluster)| SHOWN_AS_EMOJI.as_ref().is_some_and(|emoji| emoji.is_match(cluster)))
}

/// Narrows the lines for as long as that adds none, so that the last is not one lonely word.
fn even_out(lines: &mut Lines, width: f32) {
    let (count, mut narrowest) = (lines.len(), width);
    for tried in (10..20).rev().map(|twentieths| width * twentieths as f32 / 20.0) {
        lines.break_all_lines(Some(tried));
        if lines.len() > count || lines.width() > tried {
            break;
        }
        narrowest = tried;
    }
    lines.break_all_lines(Some(narrowest));
}

/// Ours, and the system's for any other script.
fn load_fonts() -> FontContext {
    let mut collection = Collection::new(CollectionOptions { shared: false, system_fonts: true });
    for (name, bytes) in FONTS {
        let named = FontInfoOverride { family_name: Some(name), ..FontInfoOverride::default() };
        let families = collection.register_fonts(Blob::new(Arc::new(bytes)), Some(named));
        if name == EMOJI {
            collection.set_generic_families(GenericFamily::Emoji, families.into_iter().map(|(id, _)| id));
        }
    }
    FontContext { collection, source_cache: Default::default() }
}
