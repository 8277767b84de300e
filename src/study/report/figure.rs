//! The means and their intervals as an SVG figure, with a panel for each criterion.

use std::fmt::Write;

use quick_xml::escape::escape;

use super::Report;
use crate::markup::one_line;

const PANEL: f64 = 220.0;
const GAP: f64 = 28.0;
const ROW: f64 = 22.0;
/// A generous guess, since the reader's font is not known.
const LETTER: f64 = 7.5;

fn text(svg: &mut String, [x, y]: [f64; 2], style: &str, words: &str) -> std::fmt::Result {
    let words = one_line(words).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    writeln!(svg, r#"<text x="{x:.1}" y="{:.1}" {style}>{}</text>"#, y + 4.0, escape(words))
}

impl Report {
    pub fn to_svg(&self) -> Result<String, std::fmt::Error> {
        let all = &self.ratings;
        let names = GAP + LETTER * all.systems.iter().map(|name| name.chars().count()).max().unwrap_or(0) as f64;
        let (width, bottom) =
            (names + (PANEL + GAP) * all.questions.len() as f64, ROW * (all.systems.len() as f64 + 1.5));
        let height = bottom + 1.5 * ROW;
        let mut svg = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">"#
        );
        writeln!(svg, r#"<rect width="{width}" height="{height}" fill="white"/>"#)?;
        let row = |system: usize| ROW * (system as f64 + 2.0);
        for (system, name) in all.systems.iter().enumerate() {
            text(&mut svg, [names - GAP / 2.0, row(system)], r#"text-anchor="end""#, name)?;
        }
        for (place, (question, findings)) in all.questions.iter().zip(&self.findings).enumerate() {
            let (left, [least, most]) = (names + (PANEL + GAP) * place as f64, findings.ends);
            let x = |value: f64| left + PANEL * ((value - least) / (most - least)).clamp(0.0, 1.0);
            text(
                &mut svg,
                [left + PANEL / 2.0, 0.75 * ROW],
                r#"text-anchor="middle" font-weight="bold""#,
                &question.name,
            )?;
            for tick in findings.ticks() {
                writeln!(svg, r#"<path d="M{:.1} {}V{bottom}" stroke="lightgrey"/>"#, x(tick), 1.5 * ROW)?;
                text(&mut svg, [x(tick), bottom + ROW / 2.0], r#"text-anchor="middle""#, &tick.to_string())?;
            }
            for (system, mean) in findings.means.iter().enumerate() {
                let (Ok(mean), y) = (mean, row(system)) else { continue };
                if let Ok([low, high]) = mean.interval().map(|ends| ends.map(x)) {
                    writeln!(
                        svg,
                        r#"<path d="M{low:.1} {}v10m0 -5H{high:.1}m0 -5v10" stroke="black" fill="none"/>"#,
                        y - 5.0
                    )?;
                }
                writeln!(svg, r#"<circle cx="{:.1}" cy="{y}" r="2.5"/>"#, x(mean.value))?;
            }
        }
        Ok(svg + "</svg>\n")
    }
}
