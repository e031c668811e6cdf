//! The largest things a model may ask for. They bound memory and keep counts inside their types.

/// Nodes in the cluster.
pub const NODES: u32 = 1_000_000;
/// Slots on one node, and likewise cores.
pub(crate) const SLOTS_PER_NODE: u32 = 1_000_000;
/// Slots in the whole cluster.
pub const SLOTS: u64 = 100_000_000;
/// Stages in a job.
pub const STAGES: usize = 100_000;
/// Tasks in a stage: map tasks in a job, and likewise reduce tasks.
pub const TASKS: u32 = 10_000_000;
/// Clients.
pub const CLIENTS: u32 = 1_000_000;
/// Job classes.
pub const CLASSES: usize = 1_000;
/// Jobs in the cluster at once. A run that passes this stops.
pub const BACKLOG: u32 = 5_000_000;
/// Jobs in one replication.
pub const JOBS: u64 = 1_000_000_000_000;
/// Sensor readings in one replication that ends at a given time.
pub(crate) const READINGS: f64 = 1e9;
/// Sampling periods in the sensors' window.
pub(crate) const PERIODS_PER_WINDOW: f64 = 1e5;
/// Further percentiles of response time.
pub(crate) const PERCENTILES: u32 = 100;
/// Replications.
pub const REPLICATIONS: u32 = 1_000_000;
/// Arrivals a second. Any faster, and most would share an instant.
pub(crate) const RATE: f64 = 1e8;
/// Plain factors: `scale`, `weight` and `contention`.
pub(crate) const FACTOR: f64 = 1e12;
/// Masters beyond the first.
pub(crate) const STANDBYS: u32 = 100;
/// Replicas of one block, or its pieces.
pub(crate) const REPLICAS: u32 = 100;
/// Blocks times their replicas.
pub(crate) const STORED_REPLICAS: u64 = 10_000_000;
/// Jobs that follow the first of a chain.
pub(crate) const CHAIN: usize = 1_000;
/// A node's speed and its inverse, and the factors by which stragglers and reads are slower.
pub(crate) const SLOWDOWN: f64 = 1e6;
