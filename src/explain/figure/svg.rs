//! A figure as SVG, in which its words stay text.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, ImageResult};
use quick_xml::escape::escape;

use super::{Area, Figure, PAPER, Shape};

fn place([x, y, width, height]: &Area) -> String {
    format!(r#"x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}""#)
}

pub fn draw(figure: &Figure) -> ImageResult<String> {
    let [width, height] = figure.size;
    let mut lines = vec![format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Inter, Helvetica, Arial, sans-serif">"#
    )];
    for shape in std::iter::once(&Shape::Block([0.0, 0.0, width, height], PAPER)).chain(&figure.shapes) {
        lines.push(match shape {
            Shape::Picture(area, pixels) => {
                let mut png = Cursor::new(Vec::new());
                pixels.write_to(&mut png, ImageFormat::Png)?;
                format!(r#"<image {} xlink:href="data:image/png;base64,{}"/>"#, place(area), BASE64_STANDARD.encode(png.get_ref()))
            }
            Shape::Block(area, colour) => format!(r##"<rect {} fill="#{}"/>"##, place(area), hex::encode(colour)),
            // The stated length keeps a word on its tint in a viewer that lacks the face.
            Shape::Text { at: [x, y], size, colour, text } => format!(
                r##"<text x="{x:.1}" y="{y:.1}" font-size="{size}" fill="#{}" textLength="{:.1}" lengthAdjust="spacingAndGlyphs">{}</text>"##,
                hex::encode(colour),
                figure.faces.width(text, *size),
                escape(text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
            ),
        });
    }
    Ok(lines.join("\n") + "\n</svg>\n")
}
