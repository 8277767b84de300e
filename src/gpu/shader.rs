//! The compute shaders, and the variants in which they are compiled.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shader {
    /// With `half`, the weights are f16.
    ProductOfManyRows {
        half: bool,
    },
    ProductOfFewRows {
        half: bool,
    },
    Add,
    Gelu,
    Swiglu,
    Gather,
    Copy,
    Norm,
    Attention {
        head_size: usize,
    },
    MeanAttention,
    Rotate,
    TreeAttention,
    Likeliest,
    Pick,
}

/// Pairs of f16 in u32 need no `shader-f16`, which many adapters lack.
const HALF_WEIGHTS: &str = "alias Four = vec2<u32>;
fn widen(four: Four) -> vec4f { return vec4f(unpack2x16float(four.x), unpack2x16float(four.y)); }";
const FULL_WEIGHTS: &str = "alias Four = vec4f;
fn widen(four: Four) -> vec4f { return four; }";

impl Shader {
    /// The WGSL, and the entry point in it.
    pub fn source(self) -> (String, &'static str) {
        let product =
            |half| [if half { HALF_WEIGHTS } else { FULL_WEIGHTS }, include_str!("shaders/product.wgsl")].join("\n");
        let elementwise = || include_str!("shaders/elementwise.wgsl").to_owned();
        let reducing = |body| [include_str!("shaders/reduce.wgsl"), body].join("\n");
        let attention =
            |size: usize| format!("const QUADS = {}u;\n{}", size / 4, include_str!("shaders/attention.wgsl"));
        match self {
            Self::ProductOfManyRows { half } => (product(half), "many_rows"),
            Self::ProductOfFewRows { half } => (product(half), "few_rows"),
            Self::Add => (elementwise(), "add"),
            Self::Gelu => (elementwise(), "gelu"),
            Self::Swiglu => (elementwise(), "swiglu"),
            Self::Gather => (elementwise(), "gather"),
            Self::Copy => (elementwise(), "copy"),
            Self::Norm => (reducing(include_str!("shaders/norm.wgsl")), "norm"),
            Self::Attention { head_size } => (attention(head_size), "attend"),
            Self::MeanAttention => (include_str!("shaders/mean_attention.wgsl").to_owned(), "mean_attention"),
            Self::Rotate => (include_str!("shaders/rotate.wgsl").to_owned(), "rotate"),
            Self::TreeAttention => (include_str!("shaders/tree_attention.wgsl").to_owned(), "attend"),
            Self::Likeliest => (reducing(include_str!("shaders/likeliest.wgsl")), "likeliest"),
            Self::Pick => (include_str!("shaders/pick.wgsl").to_owned(), "pick"),
        }
    }
}
