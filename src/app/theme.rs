//! Design tokens: every colour, size and font in the window comes from here.

use std::sync::Arc;

use eframe::egui::{
    Color32, Context, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, Margin, Shadow, Stroke, Style,
    TextStyle, Theme, Ui, style::HandleShape, vec2,
};

/// The 8-point grid.
pub const HALF: f32 = 4.0;
pub const GAP: f32 = 8.0;
pub const WIDE: f32 = 16.0;
pub const CONTROL_HEIGHT: f32 = 32.0;
pub const SMALL_CONTROL_HEIGHT: f32 = 24.0;
pub const LARGE_CONTROL_HEIGHT: f32 = 40.0;
pub const RADIUS: u8 = 8;
pub const SMALL_RADIUS: u8 = 6;

pub const SMALL_TEXT: f32 = 12.0;
pub const BODY_TEXT: f32 = 13.5;
pub const CAPTION_TEXT: f32 = 15.0;
pub const LARGE_TEXT: f32 = 19.0;
pub const TITLE_TEXT: f32 = 28.0;
pub const ICON: f32 = 17.0;
pub const LARGE_ICON: f32 = 22.0;
pub const HUGE_ICON: f32 = 36.0;

pub struct Palette {
    /// Behind the picture.
    pub canvas: Color32,
    pub panel: Color32,
    pub card: Color32,
    /// Buttons and tracks at rest.
    pub control: Color32,
    pub hover: Color32,
    pub line: Color32,
    pub text: Color32,
    pub muted: Color32,
    pub accent: Color32,
    pub on_accent: Color32,
    /// The accent where it has to be read against a panel.
    pub accent_ink: Color32,
    pub accent_wash: Color32,
    /// A saliency that counts against, where the accent counts for.
    pub against: Color32,
    /// Over the part of a picture that is left out.
    pub shade: Color32,
    pub danger: Color32,
    pub danger_wash: Color32,
    pub shadow: Color32,
    /// For the lines of a plot, starting with the accent.
    pub series: [Color32; 8],
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const DARK: Palette = Palette {
    canvas: rgb(0x0f1013),
    panel: rgb(0x18191d),
    card: rgb(0x212228),
    control: rgb(0x2b2d34),
    hover: rgb(0x383a43),
    line: rgb(0x2e3037),
    text: rgb(0xeeeef1),
    muted: rgb(0x9fa2ad),
    accent: rgb(0xffc53d),
    on_accent: rgb(0x211a0a),
    accent_ink: rgb(0xffca4f),
    accent_wash: rgb(0x2d2819),
    against: rgb(0x7cc4f5),
    shade: Color32::from_black_alpha(140),
    danger: rgb(0xff9592),
    danger_wash: rgb(0x341c1e),
    shadow: Color32::from_black_alpha(110),
    series: [
        rgb(0xffc53d),
        rgb(0x5cb8f2),
        rgb(0x3fcf9f),
        rgb(0xff8a65),
        rgb(0xd89af0),
        rgb(0xf58ab5),
        rgb(0xb4d455),
        rgb(0xc9ccd6),
    ],
};

const LIGHT: Palette = Palette {
    canvas: rgb(0xeceae6),
    panel: rgb(0xf9f8f6),
    card: rgb(0xffffff),
    control: rgb(0xeceae5),
    hover: rgb(0xdfdcd5),
    line: rgb(0xdfdcd6),
    text: rgb(0x1e1d1b),
    muted: rgb(0x67645e),
    accent: rgb(0xffc53d),
    on_accent: rgb(0x211a0a),
    accent_ink: rgb(0x965e00),
    accent_wash: rgb(0xfff7de),
    against: rgb(0x7cc4f5),
    shade: Color32::from_black_alpha(140),
    danger: rgb(0xb4232a),
    danger_wash: rgb(0xfeecec),
    shadow: Color32::from_black_alpha(40),
    series: [
        rgb(0xd18b00),
        rgb(0x0072b2),
        rgb(0x00926b),
        rgb(0xd5491e),
        rgb(0x8450c4),
        rgb(0xc7478b),
        rgb(0x6b8a12),
        rgb(0x55534e),
    ],
};

pub fn palette(ui: &Ui) -> &'static Palette {
    if ui.visuals().dark_mode { &DARK } else { &LIGHT }
}

pub fn margin(x: f32, y: f32) -> Margin {
    Margin::symmetric(x as i8, y as i8)
}

pub fn regular(size: f32) -> FontId {
    FontId::proportional(size)
}

pub fn bold(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("bold".into()))
}

/// Icons have families of their own, because Inter uses some of the same private code points.
pub fn icons(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("icons".into()))
}

pub fn filled_icons(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("filled icons".into()))
}

pub fn install(ctx: &Context) {
    let mut fonts = FontDefinitions::default();
    let mut fallbacks = fonts.families.get(&FontFamily::Proportional).cloned().unwrap_or_default();
    for (name, bytes) in crate::meme::Typesetter::fallback_fonts() {
        fonts.font_data.insert((*name).to_owned(), Arc::new(FontData::from_static(bytes)));
        fallbacks.push((*name).to_owned());
    }
    let faces: [(FontId, &str, &'static [u8]); 4] = [
        (regular(0.0), "Inter", include_bytes!("../../assets/fonts/Inter-Regular.ttf")),
        (bold(0.0), "Inter SemiBold", include_bytes!("../../assets/fonts/Inter-SemiBold.ttf")),
        (icons(0.0), "Phosphor", include_bytes!("../../assets/fonts/Phosphor.ttf")),
        (filled_icons(0.0), "Phosphor Fill", include_bytes!("../../assets/fonts/Phosphor-Fill.ttf")),
    ];
    for (font, name, bytes) in faces {
        fonts.font_data.insert(name.to_owned(), Arc::new(FontData::from_static(bytes)));
        fonts.families.insert(font.family, [&[name.to_owned()], fallbacks.as_slice()].concat());
    }
    ctx.set_fonts(fonts);
    ctx.style_mut_of(Theme::Dark, |style| apply(style, &DARK));
    ctx.style_mut_of(Theme::Light, |style| apply(style, &LIGHT));
}

fn apply(style: &mut Style, colours: &Palette) {
    style.text_styles.extend([
        (TextStyle::Small, regular(SMALL_TEXT)),
        (TextStyle::Body, regular(BODY_TEXT)),
        (TextStyle::Button, regular(BODY_TEXT)),
        (TextStyle::Heading, bold(LARGE_TEXT)),
    ]);
    style.interaction.selectable_labels = false;
    style.interaction.tooltip_delay = 0.25;

    let spacing = &mut style.spacing;
    spacing.item_spacing = vec2(GAP, GAP);
    spacing.button_padding = vec2(GAP + HALF, HALF);
    spacing.interact_size = vec2(CONTROL_HEIGHT, SMALL_CONTROL_HEIGHT);
    spacing.slider_rail_height = HALF;
    spacing.tooltip_width = 320.0;
    spacing.menu_margin = margin(GAP, GAP);
    spacing.window_margin = margin(WIDE + GAP, WIDE + GAP);

    let visuals = &mut style.visuals;
    visuals.panel_fill = colours.panel;
    visuals.window_fill = colours.card;
    visuals.window_stroke = Stroke::new(1.0, colours.line);
    visuals.extreme_bg_color = colours.control;
    visuals.text_edit_bg_color = Some(colours.card);
    visuals.weak_text_color = Some(colours.muted);
    visuals.selection.bg_fill = colours.accent;
    visuals.selection.stroke = Stroke::new(1.0, colours.on_accent);
    visuals.text_cursor.stroke = Stroke::new(1.5, colours.accent_ink);
    visuals.slider_trailing_fill = true;
    visuals.handle_shape = HandleShape::Circle;
    visuals.menu_corner_radius = CornerRadius::same(RADIUS);
    visuals.window_corner_radius = CornerRadius::same(RADIUS);
    visuals.popup_shadow = Shadow { offset: [0, 4], blur: 16, spread: 0, color: colours.shadow };
    visuals.window_shadow = visuals.popup_shadow;

    let widgets = &mut visuals.widgets;
    for (state, fill, outline) in [
        (&mut widgets.noninteractive, colours.panel, colours.line),
        (&mut widgets.inactive, colours.control, Color32::TRANSPARENT),
        (&mut widgets.hovered, colours.hover, Color32::TRANSPARENT),
        (&mut widgets.open, colours.hover, Color32::TRANSPARENT),
        // Also the look of whatever has the keyboard's focus.
        (&mut widgets.active, colours.hover, colours.accent_ink),
    ] {
        state.bg_fill = fill;
        state.weak_bg_fill = fill;
        state.bg_stroke = Stroke::new(1.0, outline);
        state.fg_stroke = Stroke::new(1.0, colours.text);
        state.corner_radius = CornerRadius::same(SMALL_RADIUS);
        state.expansion = 0.0;
    }
}
