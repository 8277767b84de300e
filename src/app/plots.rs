//! The one style of every plot.

use eframe::egui::{Color32, Role, TextStyle, Ui, WidgetInfo, vec2};
use egui_plot::{AxisHints, GridInput, GridMark, HoverPosition, Plot, PlotUi};

use super::theme::{self, palette};

const AXIS_WIDTH: f32 = 40.0;
/// So small that no label fades, since [`ticks`] has already spaced them.
const LABEL_SPACING: std::ops::RangeInclusive<f32> = 1.0..=2.0;

/// The colour of the line at this place among those shown.
pub fn colour(ui: &Ui, place: usize) -> Color32 {
    let series = &palette(ui).series;
    series[place % series.len()]
}

/// Short for both a loss and a learning rate.
fn number(value: f64, decimals: usize) -> String {
    let trimmed = |text: String| text.trim_end_matches('0').trim_end_matches('.').to_owned();
    match format!("{value:.1e}").split_once('e') {
        Some((digits, power)) if value != 0.0 && value.abs() < 0.01 => {
            format!("{}e{power}", trimmed(digits.to_owned()))
        }
        _ => trimmed(format!("{value:.decimals$}")),
    }
}

/// Up to five marks, on multiples of 1, 2 or 5. The library's own go by tens, which leaves a small plot with none.
fn ticks(input: &GridInput, least_step: f64) -> Vec<GridMark> {
    let (low, high) = input.bounds;
    let rough = ((high - low) / 5.0).max(least_step);
    let power = 10.0_f64.powf(rough.log10().floor());
    let step_size =
        [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|step| *step >= rough).unwrap_or(10.0 * power);
    let marks = ((low / step_size).ceil() as i64..=(high / step_size).floor() as i64).take(6);
    marks.map(|number| GridMark { value: number as f64 * step_size, step_size }).collect()
}

pub fn draw<'a>(ui: &mut Ui, plot: Plot<'a>, name: &str, across: &'a str, contents: impl FnOnce(&mut PlotUi<'a>) + 'a) {
    let label = move |hover: &HoverPosition| match hover {
        HoverPosition::NearDataPoint { plot_name, position, .. } => {
            Some(format!("{plot_name}\n{} at {across} {:.0}", number(position.y, 3), position.x))
        }
        HoverPosition::Elsewhere { .. } => None,
    };
    let plot = plot
        .show_background(false)
        .grid_color(palette(ui).line)
        .grid_fade(0.0)
        .allow_scroll(false)
        .show_crosshair(false)
        .set_margin_fraction(vec2(0.02, 0.08))
        .x_grid_spacer(|input| ticks(&input, 1.0))
        .y_grid_spacer(|input| ticks(&input, f64::MIN_POSITIVE))
        .custom_x_axes(vec![
            AxisHints::new_x().label_spacing(LABEL_SPACING).formatter(|mark, _| mark.value.to_string()),
        ])
        .custom_y_axes(vec![
            AxisHints::new_y()
                .label_spacing(LABEL_SPACING)
                .min_thickness(AXIS_WIDTH)
                .formatter(|mark, _| number(mark.value, 3)),
        ])
        .label_formatter(label);
    let response = ui.scope(|ui| {
        ui.style_mut().text_styles.insert(TextStyle::Body, theme::regular(theme::SMALL_TEXT));
        plot.show(ui, contents).response
    });
    response.inner.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Plot: {name}")));
}

pub fn fixed<'a>(id: &str, height: f32) -> Plot<'a> {
    Plot::new(id).height(height).allow_zoom(false).allow_drag(false).allow_boxed_zoom(false).allow_axis_zoom_drag(false)
}
