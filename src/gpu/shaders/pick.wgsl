// Copies chosen logits to where they are read back from.

struct Args {
    count: u32,
    first: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> logits: array<f32>;
@group(0) @binding(2) var<storage, read> places: array<u32>;
@group(0) @binding(3) var<storage, read_write> found: array<f32>;

@compute @workgroup_size(64)
fn pick(@builtin(global_invocation_id) own: vec3u) {
    if own.x < args.count {
        found[args.first + own.x] = logits[places[own.x]];
    }
}
