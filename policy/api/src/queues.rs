//! Kueue's queues: their quotas, what is in use, and what would start now.

public_data! {
    /// One resource of one ResourceFlavor, in one ClusterQueue. Amounts are cores, bytes or devices.
    ///
    /// The queues of a cohort are next to each other, and each queue's accelerators come first.
    #[derive(Default)]
    pub struct Queue {
        pub manager: String,
        /// The name of the ClusterQueue.
        pub name: String,
        pub cohort: Option<String>,
        pub flavor: String,
        pub resource: String,
        pub nominal: f64,
        /// What Workloads have reserved, with what they borrow.
        pub used: f64,
        /// The part of `used` that is above `nominal`.
        pub borrowed: f64,
        /// The Workloads that wait in the ClusterQueue. Every row of a queue has the same number.
        pub pending: usize,
        /// How many Jobs that each ask for one device, one core or 1 GiB would be admitted on this
        /// flavor and bound now, without eviction. Rows share quota and nodes, so do not add them up.
        pub starts_now: i64,
        /// Whether the resource is a GPU or another device.
        pub is_accelerator: bool,
        /// The queue's cohort, and each cohort above it up to the root.
        pub cohorts: Vec<QueueCohort>,
        /// The most of `nominal` that other queues may borrow. Null if there is no limit.
        pub lending_limit: Option<f64>,
        /// The most that the queue may borrow. Null if there is no limit.
        pub borrowing_limit: Option<f64>,
        /// The quota that the queue can still get, with borrowing.
        pub available: f64,
        /// What the flavor's nodes have in all, used or not. Null if that is not known.
        pub on_nodes: Option<f64>,
        /// The sum of the nominal quotas of all ClusterQueues and Cohorts, for this flavor and resource.
        pub total_nominal: f64,
        /// A sentence, if `nominal` or `total_nominal` is more than `on_nodes`.
        pub quota_warning: Option<String>,
        /// A sentence, if the queue admits nothing now, whatever quota is free.
        pub blocked: Option<String>,
        /// False if the pods or some Workloads of the cohort are not loaded, so `startsNow` is not
        /// known. Without the Workloads, `used` and `pending` come from the ClusterQueue's status.
        pub usage_known: bool,
        /// False if neither Workloads nor the status give `used`, `borrowed` and `pending`.
        pub reservations_known: bool,
        /// The namespaces that have a LocalQueue to this queue.
        pub namespaces: Vec<String>,
    }

    /// One resource of one ResourceFlavor, in a cohort.
    #[derive(Default)]
    pub struct QueueCohort {
        pub name: String,
        /// The Cohort's own quota, on top of the quotas of its members.
        pub nominal: f64,
        /// The Cohort's own quota, plus the quotas of all queues and cohorts below it.
        pub total_nominal: f64,
        /// What all queues below the cohort have reserved.
        pub used: f64,
    }
}
