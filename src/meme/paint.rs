//! A sheet's pixels.

use image::{RgbImage, imageops};
use parley::PositionedLayoutItem;
use vello_cpu::color::AlphaColor;
use vello_cpu::kurbo::{Affine, Join, Stroke};
use vello_cpu::{Glyph, Pixmap, RenderContext, Resources};

use super::sheet::Block;
use super::{Colour, OUTLINES, Sheet, Style};

/// The rasteriser counts pixels in 16 bits, which a panorama can pass.
const TILE: u32 = 2048;
/// Of the font's size. Half of it is hidden under the letters.
const USUAL_OUTLINE: f32 = 0.14;

impl Sheet {
    /// `pixels` may be a smaller copy of the picture, which gives a meme that is smaller in proportion.
    pub fn paint(&self, pixels: &RgbImage) -> RgbImage {
        let zoom = f64::from(pixels.width()) / f64::from(self.picture_size[0]);
        let zoomed = |length: u32| (f64::from(length) * zoom).round() as u32;
        let [width, height] = self.size.map(|side| zoomed(side).max(1));
        let [left, top, across, down] = self.kept.map(zoomed);
        let mut meme = RgbImage::from_pixel(width, height, self.look.bar.0.into());
        let kept = imageops::crop_imm(pixels, left, top, across.max(1), down.max(1));
        imageops::replace(&mut meme, &*kept, 0, zoomed(self.picture_top).into());

        let mut resources = Resources::new();
        for block in &self.blocks {
            // Accents and outlines reach past the lines.
            let reach = f64::from(block.font_size) * self.scale;
            let bounds = block.place.inflate(reach, reach).scale_from_origin(zoom).expand();
            let tiles = |from: f64, to: f64, end: u32| {
                let end = (to as u32).min(end);
                (from as u32..end).step_by(TILE as usize).map(move |start| (start, (end - start).min(TILE) as u16))
            };
            for (top, down) in tiles(bounds.y0, bounds.y1, height) {
                for (left, across) in tiles(bounds.x0, bounds.x1, width) {
                    let tile_from_text = Affine::translate((-f64::from(left), -f64::from(top)))
                        * Affine::scale(zoom)
                        * Affine::translate(block.origin.to_vec2())
                        * Affine::scale(self.scale);
                    let tile = lettering(block, self.look.style(), tile_from_text, [across, down], &mut resources);
                    lay_over(&mut meme, &tile, left, top);
                }
            }
        }
        meme
    }
}

fn lettering(
    block: &Block,
    style: Style,
    transform: Affine,
    [width, height]: [u16; 2],
    resources: &mut Resources,
) -> Pixmap {
    let mut scene = RenderContext::new(width, height);
    let outline = USUAL_OUTLINE * style.outline.clamp(*OUTLINES.start(), *OUTLINES.end()) * block.font_size;
    scene.set_transform(transform);
    scene.set_stroke(Stroke::new(outline.into()).with_join(Join::Round));
    // Every outline first, so that none covers a neighbour's letter.
    let passes = [(true, style.outline_colour), (false, style.colour)];
    for (is_outline, Colour([red, green, blue])) in passes.into_iter().skip(usize::from(outline == 0.0)) {
        scene.set_paint(AlphaColor::from_rgb8(red, green, blue));
        for item in block.lines.lines().flat_map(|line| line.items()) {
            let PositionedLayoutItem::GlyphRun(item) = item else { continue };
            let run = item.run();
            let coordinates: Vec<i16> = run.normalized_coords().iter().map(|it| it.to_bits()).collect();
            let glyphs = item.positioned_glyphs().map(|glyph| Glyph { id: glyph.id, x: glyph.x, y: glyph.y });
            // Hinting would move letters by a different amount at each size.
            let pen = scene.glyph_run(resources, run.font()).font_size(run.font_size()).hint(false);
            let pen = pen.normalized_coords(&coordinates);
            // A system font's glyph that cannot be drawn leaves a gap, which the preview shows.
            let _ = if is_outline { pen.stroke_glyphs(glyphs) } else { pen.fill_glyphs(glyphs) };
        }
    }
    scene.flush();
    let mut tile = Pixmap::new(width, height);
    scene.render(&mut tile, resources);
    tile
}

fn lay_over(meme: &mut RgbImage, tile: &Pixmap, left: u32, top: u32) {
    for (row, y) in tile.data().chunks(tile.width().into()).zip(top..) {
        for (ink, x) in row.iter().zip(left..).filter(|(ink, _)| ink.a > 0) {
            for (under, over) in meme[(x, y)].0.iter_mut().zip([ink.r, ink.g, ink.b]) {
                *under = over.saturating_add(((u32::from(*under) * u32::from(255 - ink.a) + 127) / 255) as u8);
            }
        }
    }
}
