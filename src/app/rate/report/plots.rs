//! A plot for each criterion, with a row for each system.

use eframe::egui::{Align2, Color32, Label, Rangef, Rect, Role, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};

use crate::app::theme::{self, GAP, HALF, SMALL_CONTROL_HEIGHT, WIDE, palette};
use crate::app::{plots, widgets};
use crate::statistics::crossed::Estimate;
use crate::study::Report;
use crate::study::report::Findings;

const ROW: f32 = 22.0;
const NAME_WIDTH: f32 = 104.0;
const LEAST_WIDTH: f32 = 304.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Plot {
    Means,
    Spread,
}

pub fn show(ui: &mut Ui, report: &Report, plot: &mut Plot) {
    widgets::heading_row(ui, "Plots", "Point at a row for its figures.", |ui| {
        let kinds = [
            (Plot::Means, "Means", "Each mean, with its 95% interval."),
            (Plot::Spread, "Spread", "The share of the ratings at each point, from the lowest to the highest."),
        ];
        widgets::segmented(ui, plot, &kinds, vec2(160.0, SMALL_CONTROL_HEIGHT));
    });
    let all = &report.ratings;
    let criteria: Vec<_> = all.questions.iter().zip(&report.findings).collect();
    let across = ((ui.available_width() / LEAST_WIDTH) as usize).clamp(1, criteria.len().clamp(1, 2));
    for band in criteria.chunks(across) {
        ui.columns(across, |columns| {
            for (ui, (question, findings)) in columns.iter_mut().zip(band) {
                ui.add(Label::new(widgets::bold(&question.name, theme::SMALL_TEXT)).truncate());
                let (least, most) = (question.scale.least, question.scale.most);
                let points: Vec<String> = match all.compares {
                    true => ["Lost", "Tied", "Won"].map(String::from).into(),
                    false => (least..=most).map(|point| point.to_string()).collect(),
                };
                Chart { systems: &all.systems, findings, points }.draw(ui, &question.name, *plot);
            }
        });
    }
}

struct Chart<'a> {
    systems: &'a [String],
    findings: &'a Findings,
    points: Vec<String>,
}

impl Chart<'_> {
    fn draw(&self, ui: &mut Ui, name: &str, plot: Plot) {
        let size = vec2(ui.available_width(), ROW * (self.systems.len() + 1) as f32);
        let (whole, response) = ui.allocate_exact_size(size, Sense::hover());
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Plot: {name}")));
        let field = Rect::from_min_max(whole.min + vec2(NAME_WIDTH, 0.0), whole.max - vec2(WIDE, ROW));
        if plot == Plot::Means {
            self.axis(ui, field)
        } else {
            self.legend(ui, field)
        }
        for (system, own) in self.systems.iter().enumerate() {
            let row = Rect::from_min_size(field.min + vec2(0.0, ROW * system as f32), vec2(field.width(), ROW));
            let label = ui.painter().with_clip_rect(row.with_min_x(whole.left()).with_max_x(row.left() - GAP));
            label.text(
                pos2(whole.left(), row.center().y),
                Align2::LEFT_CENTER,
                own,
                theme::regular(theme::SMALL_TEXT),
                palette(ui).text,
            );
            let Ok(mean) = self.findings.means[system] else { continue };
            let counts = &self.findings.counts[system];
            if plot == Plot::Means {
                self.interval(ui, row, mean, plots::colour(ui, system))
            } else {
                self.bars(ui, row, counts)
            }
            ui.interact(row.with_min_x(whole.left()), response.id.with(system), Sense::hover()).on_hover_ui(|ui| {
                let used = self.points.iter().zip(counts).filter(|(_, count)| **count > 0);
                let spread: Vec<String> = used.map(|(point, count)| format!("{point}: {count}")).collect();
                ui.label(format!("{own}: {:.2}\n{}", mean.value, spread.join("    ")));
            });
        }
    }

    fn x(&self, field: Rect, value: f64) -> f32 {
        eframe::egui::remap_clamp(
            value as f32,
            Rangef::new(self.findings.ends[0] as f32, self.findings.ends[1] as f32),
            field.x_range(),
        )
    }

    fn axis(&self, ui: &Ui, field: Rect) {
        for value in self.findings.ticks() {
            let (x, font) = (self.x(field, value), theme::regular(theme::SMALL_TEXT));
            ui.painter().vline(x, field.y_range(), Stroke::new(1.0, palette(ui).hover));
            ui.painter().text(pos2(x, field.bottom() + HALF), Align2::CENTER_TOP, value, font, palette(ui).muted);
        }
    }

    fn interval(&self, ui: &Ui, row: Rect, mean: Estimate, colour: Color32) {
        if let Ok([low, high]) = mean.interval().map(|ends| ends.map(|end| self.x(row, end))) {
            let stroke = Stroke::new(1.0, colour);
            ui.painter().hline(low..=high, row.center().y, stroke);
            [low, high].into_iter().for_each(|end| _ = ui.painter().vline(end, row.y_range().shrink(HALF), stroke));
        }
        ui.painter().circle_filled(pos2(self.x(row, mean.value), row.center().y), HALF - 1.0, colour);
    }

    fn colour(&self, point: usize) -> Color32 {
        let colour = colorous::CIVIDIS.eval_continuous(0.15 + 0.85 * point as f64 / (self.points.len() - 1) as f64);
        Color32::from_rgb(colour.r, colour.g, colour.b)
    }

    fn bars(&self, ui: &Ui, row: Rect, counts: &[u32]) {
        let (total, mut bar) = (counts.iter().sum::<u32>() as f32, row.shrink2(vec2(0.0, HALF - 1.0)));
        for (point, count) in counts.iter().enumerate() {
            bar.set_width(row.width() * *count as f32 / total);
            ui.painter().rect_filled(bar, 0, self.colour(point));
            bar.min.x = bar.max.x;
        }
    }

    fn legend(&self, ui: &Ui, field: Rect) {
        let (step, font) = (self.points.len().div_ceil(9), theme::regular(theme::SMALL_TEXT));
        for (point, name) in self.points.iter().enumerate().step_by(step) {
            let at = pos2(
                field.left() + HALF + field.width() * point as f32 / self.points.len() as f32,
                field.bottom() + ROW / 2.0,
            );
            ui.painter().circle_filled(at, HALF, self.colour(point));
            ui.painter().text(at + vec2(GAP, 0.0), Align2::LEFT_CENTER, name, font.clone(), palette(ui).muted);
        }
    }
}
