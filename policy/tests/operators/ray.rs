//! KubeRay's kinds.

use super::*;

#[test]
fn a_ray_service_needs_room_for_a_second_cluster() {
    let service = object(
        "ray.io/v1",
        "RayService",
        json!({"rayClusterConfig": ray(json!({"replicas": 1}))}),
    );
    let verdict = |cluster: &str| {
        let mut old = pod("old", "n0", json!({"nvidia.com/gpu": 8}));
        old["metadata"]["labels"] = json!({"ray.io/cluster": cluster});
        judged(
            &[racks(&["a"]), vec![old]].concat(),
            std::slice::from_ref(&service),
        )
        .verdict
    };
    assert_eq!(
        [verdict("a-x7k2p"), verdict("a-b-x7k2p")],
        [Verdict::Never, Verdict::Waits]
    );
}
