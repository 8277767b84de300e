// A workgroup has one head of one row, and takes the nodes in its sight 128 at a time: first each
// invocation scores a node, then each mixes a channel.

struct Args {
    query_heads: u32,
    key_heads: u32,
    size: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> queries: array<vec4f>;
@group(0) @binding(2) var<storage, read> memory: array<vec4f>;
@group(0) @binding(3) var<storage, read> starts: array<u32>;
@group(0) @binding(4) var<storage, read> nodes: array<u32>;
@group(0) @binding(5) var<storage, read_write> mixed: array<f32>;

const INVOCATIONS = 128u;

var<workgroup> scores: array<f32, INVOCATIONS>;
var<workgroup> keys_at: array<u32, INVOCATIONS>;

@compute @workgroup_size(INVOCATIONS)
fn attend(@builtin(workgroup_id) place: vec3u, @builtin(local_invocation_index) own: u32) {
    let quads = args.size / 4u;
    let query = place.y * args.query_heads + place.x;
    let key_head = place.x / (args.query_heads / args.key_heads);
    let end = starts[place.y + 1u];

    var most = -1e30;
    var total = 0.0;
    var sum = 0.0;
    for (var first = starts[place.y]; first < end; first += INVOCATIONS) {
        let count = min(INVOCATIONS, end - first);
        if own < count {
            let key = (nodes[first + own] * 2u * args.key_heads + key_head) * quads;
            var products = vec4f();
            for (var quad = 0u; quad < quads; quad++) {
                products += queries[query * quads + quad] * memory[key + quad];
            }
            scores[own] = dot(products, vec4(1.0));
            keys_at[own] = key;
        }
        workgroupBarrier();
        if own < args.size {
            for (var node = 0u; node < count; node++) {
                let new_most = max(most, scores[node]);
                let fade = exp(most - new_most);
                let weight = exp(scores[node] - new_most);
                sum = sum * fade + weight * memory[keys_at[node] + args.key_heads * quads + own / 4u][own % 4u];
                total = total * fade + weight;
                most = new_most;
            }
        }
        workgroupBarrier();
    }
    if own < args.size {
        mixed[query * args.size + own] = sum / total;
    }
}
