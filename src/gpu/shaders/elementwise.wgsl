// An invocation for each value of the result: x counts columns and y rows.

struct Args {
    width: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;
@group(0) @binding(2) var<storage, read> source: array<f32>;
@group(0) @binding(3) var<storage, read> rows: array<u32>;

// Clamped, because WGSL leaves the result of an overflow open.
fn logistic(x: f32) -> f32 {
    return 1.0 / (1.0 + exp(clamp(-x, -60.0, 60.0)));
}

@compute @workgroup_size(64)
fn add(@builtin(global_invocation_id) own: vec3u) {
    if own.x < args.width {
        result[own.y * args.width + own.x] += source[own.y * args.width + own.x];
    }
}

@compute @workgroup_size(64)
fn copy(@builtin(global_invocation_id) own: vec3u) {
    if own.x < args.width {
        result[own.y * args.width + own.x] = source[own.y * args.width + own.x];
    }
}

@compute @workgroup_size(64)
fn gather(@builtin(global_invocation_id) own: vec3u) {
    if own.x < args.width {
        result[own.y * args.width + own.x] = source[rows[own.y] * args.width + own.x];
    }
}

// (1 + tanh(u)) / 2 is the logistic function of 2u.
@compute @workgroup_size(64)
fn gelu(@builtin(global_invocation_id) own: vec3u) {
    if own.x < args.width {
        let x = result[own.y * args.width + own.x];
        result[own.y * args.width + own.x] = x * logistic(1.5957692 * x * (1.0 + 0.044715 * x * x));
    }
}

@compute @workgroup_size(64)
fn swiglu(@builtin(global_invocation_id) own: vec3u) {
    if own.x < args.width {
        let at = 2u * own.y * args.width + own.x;
        result[own.y * args.width + own.x] = source[at] * logistic(source[at]) * source[at + args.width];
    }
}
