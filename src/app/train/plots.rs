//! The workspace's plots.

use eframe::egui::Ui;
use egui_plot::{Line, Plot, Points};

use super::curves::{self, Curves, Series};
use super::watch::View;
pub use crate::app::plots::colour;
use crate::app::plots::{draw, fixed};
use crate::app::theme::palette;
use crate::train::Recipe;
use crate::train::loss::Loss;
use crate::train::runs::SEEN;

/// The length of the caption that a kernel is drawn for.
const KERNEL_TOKENS: f64 = 20.0;
const SCHEDULE_POINTS: usize = 200;

/// The recipe's kernel, over the others of the sweep.
pub fn kernel(ui: &mut Ui, loss: Loss, height: f32) {
    let line = |loss: Loss| {
        let places = (4..=4 * KERNEL_TOKENS as u32).map(|quarter| f64::from(quarter) / 4.0);
        Line::new(loss.slug(), places.map(|place| [place, loss.weight(place, KERNEL_TOKENS)]).collect::<Vec<_>>())
    };
    let (own, faint) = (colour(ui, 0), palette(ui).muted.gamma_multiply(0.35));
    draw(ui, fixed("kernel", height).include_y(1.0).include_x(0.0), "loss kernel", "token", move |plot| {
        loss.sweep().into_iter().for_each(|other| plot.line(line(other).color(faint).width(1.0)));
        plot.line(line(loss).color(own).width(2.5));
    });
}

pub fn schedule(ui: &mut Ui, recipe: &Recipe, steps: usize, height: f32) {
    let rate = |step: usize| [(step + 1) as f64, recipe.optimiser.learning_rate * recipe.schedule.factor(step, steps)];
    let points: curves::Points = (0..steps).step_by(steps.div_ceil(SCHEDULE_POINTS).max(1)).map(rate).collect();
    let line = Line::new("Learning rate", points).color(colour(ui, 0)).width(2.5);
    let plot = fixed("schedule", height).include_x(0.0).include_y(0.0).include_y(recipe.optimiser.learning_rate);
    draw(ui, plot, "planned learning rate", "step", |plot| plot.line(line));
}

fn most_steps(shown: &[&View]) -> f64 {
    shown.iter().map(|view| view.status.steps).max().unwrap_or(0).max(1) as f64
}

/// Training as a line and validation as dots. A run on its own also shows its single steps.
pub fn losses(ui: &mut Ui, shown: &[&View], series: fn(&Curves) -> &Series, height: f32) {
    let colours: Vec<_> = (0..shown.len()).map(|place| colour(ui, place)).collect();
    let held_out = (shown.len() == 1).then(|| colour(ui, 1));
    let plot = Plot::new(("losses", shown[0].run.name())).height(height).include_x(0.0).include_x(most_steps(shown));
    draw(ui, plot, "loss", "step", |plot| {
        for (view, colour) in shown.iter().zip(colours).rev() {
            let (Series { training, trend, validation }, name) = (series(&view.curves), view.run.name());
            if held_out.is_some() {
                plot.line(Line::new(format!("{name}, one step"), training.clone()).color(colour.gamma_multiply(0.3)));
            }
            let trend = Line::new(format!("{name}, training"), trend.clone());
            plot.line(if held_out.is_some() {
                trend.color(colour).width(2.0)
            } else {
                trend.color(colour.gamma_multiply(0.45))
            });
            let (name, colour) = (format!("{name}, validation"), held_out.unwrap_or(colour));
            plot.line(Line::new(&name, validation.clone()).color(colour).width(2.0));
            plot.points(Points::new(name, validation.clone()).color(colour).radius(3.5));
        }
    });
}

pub fn learning_rates(ui: &mut Ui, shown: &[&View], height: f32) {
    let line = |(place, view): (usize, &&View)| {
        Line::new(view.run.name(), view.curves.learning_rate.clone()).color(colour(ui, place)).width(2.0)
    };
    let lines: Vec<_> = shown.iter().enumerate().map(line).collect();
    let plot = fixed("learning rates", height).include_x(0.0).include_x(most_steps(shown)).include_y(0.0);
    draw(ui, plot, "learning rate", "step", |plot| lines.into_iter().rev().for_each(|line| plot.line(line)));
}

/// One of the validations' measures. A run on its own also shows it on what it trains on, if that was taken.
pub fn measure(ui: &mut Ui, shown: &[&View], name: &str, height: f32) {
    let colours: Vec<_> = (0..shown.len()).map(|place| colour(ui, place)).collect();
    let plot = fixed(name, height).include_x(0.0).include_x(most_steps(shown)).include_y(0.0).include_y(1.0);
    draw(ui, plot, name, "step", |plot| {
        if let ([view], Some(seen)) = (shown, shown[0].curves.measures.get(&format!("{name}{SEEN}"))) {
            plot.line(
                Line::new(format!("{}, trained on", view.run.name()), seen.clone())
                    .color(colours[0].gamma_multiply(0.4)),
            );
        }
        for (view, colour) in shown.iter().zip(colours).rev() {
            let points = view.curves.measures.get(name).cloned().unwrap_or_default();
            plot.line(Line::new(view.run.name(), points.clone()).color(colour).width(2.0));
            plot.points(Points::new(view.run.name(), points).color(colour).radius(2.5));
        }
    });
}
