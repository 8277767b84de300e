//! The GPUs that wgpu can reach, and which to prefer.

use wgpu::{Adapter, Backends, DeviceType, Instance, InstanceDescriptor};

/// Best first. Software adapters come last, and only with `software`.
pub fn adapters(software: bool) -> Vec<Adapter> {
    // OpenGL is left out: its compute support is patchy, and it needs a display.
    let instance = Instance::new(InstanceDescriptor {
        backends: Backends::PRIMARY,
        ..InstanceDescriptor::new_without_display_handle()
    });
    let found = pollster::block_on(instance.enumerate_adapters(Backends::PRIMARY));
    ranked(found, |adapter| adapter.get_info().device_type, software)
}

/// The names of the real GPUs, best first. One that two graphics interfaces reach is named once.
pub fn names() -> Vec<String> {
    let mut names = Vec::new();
    for name in adapters(false).iter().map(|adapter| adapter.get_info().name) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn ranked<T>(mut found: Vec<T>, kind: impl Fn(&T) -> DeviceType, software: bool) -> Vec<T> {
    const ORDER: [DeviceType; 5] = [
        DeviceType::DiscreteGpu,
        DeviceType::IntegratedGpu,
        DeviceType::VirtualGpu,
        DeviceType::Other,
        DeviceType::Cpu,
    ];
    found.retain(|adapter| software || kind(adapter) != DeviceType::Cpu);
    found.sort_by_key(|adapter| ORDER.iter().position(|&place| place == kind(adapter)));
    found
}

#[cfg(test)]
mod tests {
    use DeviceType::{Cpu, DiscreteGpu, IntegratedGpu};

    use super::*;

    #[test]
    fn a_card_comes_before_built_in_graphics_and_software_only_on_request() {
        let found = vec![Cpu, IntegratedGpu, DiscreteGpu];
        assert_eq!(ranked(found.clone(), |kind| *kind, false), [DiscreteGpu, IntegratedGpu]);
        assert_eq!(ranked(found, |kind| *kind, true), [DiscreteGpu, IntegratedGpu, Cpu]);
    }
}
