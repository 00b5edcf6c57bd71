use super::*;

fn listed(kind: Kind) -> WatchState {
    let mut state = WatchState::new(kind);
    state.listed("1".to_owned(), 0.0, 0.0);
    state
}

fn status(code: u16) -> WatchError {
    WatchError::of_status(code, "", Verb::Watch, 0)
}

fn reset() -> WatchError {
    WatchError::because("the connection was reset")
}

/// The longest waits after this many failures in a row, in seconds.
fn waits<const COUNT: usize>(state: &mut WatchState, error: &WatchError) -> [f64; COUNT] {
    [(); COUNT].map(|()| state.failed(error.clone(), 0.0).wait / 1000.0)
}

#[test]
fn a_watch_resumes_only_if_the_server_was_never_away() {
    // The error, whether the watch resumes, and whether the other kinds start again.
    let cases = [
        (reset(), false, true),
        (WatchError::TimedOut, false, true),
        (WatchError::Unwatched, false, true),
        (status(404), false, true),
        (status(500), false, true),
        (status(502), false, true),
        (status(503), false, true),
        (status(410), false, false),
        (status(401), true, false),
        (status(403), true, false),
        (status(429), true, false),
    ];
    for (error, resumes, is_outage) in cases {
        for kind in [Kind::Node, Kind::Pod, Kind::ResourceQuota] {
            let mut state = listed(kind);
            let retry = state.failed(error.clone(), 0.0);
            assert_eq!(
                (state.version().is_some(), retry.outage.is_some()),
                (resumes, is_outage && kind.is_required()),
                "{error:?} of {kind:?}"
            );
            let source = state.freshness.state(1.0);
            assert_eq!((source.state, source.as_of), (Freshness::Stale, Some(0.0)));
        }
    }
}

#[test]
fn an_outage_is_announced_once_even_if_a_list_meets_it() {
    let mut pods = listed(Kind::Pod);
    let errors = [status(410), reset(), reset()];
    let announced = errors.map(|error| pods.failed(error, 0.0).outage.is_some());
    assert_eq!(announced, [false, true, false]);
    assert!(!pods.follows_outages());
}

#[test]
fn each_sort_of_failure_has_its_own_backoff() {
    let cases = [
        (Kind::Pod, reset(), [0.25, 0.25, 0.5, 1.0, 2.0, 3.0, 3.0]),
        (Kind::Pod, status(403), [1., 2., 4., 8., 16., 32., 40.]),
        (Kind::Pod, status(401), [5.0; 7]),
        (Kind::NodePool, reset(), [0.25, 0.25, 0.5, 1., 2., 4., 8.]),
        (Kind::NodePool, status(404), [1., 2., 4., 8., 16., 32., 64.]),
    ];
    for (kind, error, expected) in cases {
        let got = waits(&mut listed(kind), &error);
        assert_eq!(got, expected, "{error:?} of {kind:?}");
    }
    let mut never_read = WatchState::new(Kind::NodePool);
    assert_eq!(waits(&mut never_read, &status(404)), [300.0]);
}

#[test]
fn a_long_outage_does_not_lengthen_the_wait_after_a_refusal() {
    let mut pods = listed(Kind::Pod);
    waits::<40>(&mut pods, &reset());
    assert_eq!(waits(&mut pods, &status(403)), [1.0, 2.0]);
}

#[test]
fn a_server_that_lists_but_breaks_every_watch_is_listed_ever_less_often() {
    let mut pods = listed(Kind::Pod);
    let got = [(); 9].map(|()| {
        pods.listed("1".to_owned(), 0.0, 0.0);
        pods.failed(reset(), 0.0).wait / 1000.0
    });
    assert_eq!(got, [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 40.0]);
    pods.listed("1".to_owned(), 0.0, 0.0);
    assert_eq!(pods.watch_seconds(0.0), SHORT_WATCH_SECONDS);
    assert_eq!(pods.ended("1", 0.0, 1000.0), Ok(()));
    assert_eq!(pods.watch_seconds(1000.0), 15);
    assert_eq!(waits(&mut pods, &reset()), [0.25]);
}

#[test]
fn another_kinds_outage_needs_a_new_list_and_ends_the_backoff() {
    let mut quotas = listed(Kind::ResourceQuota);
    waits::<9>(&mut quotas, &status(429));
    quotas.restart("the connection was reset".to_owned());
    assert_eq!(quotas.version(), None);
    assert_eq!(quotas.unread_reason(1.0), Some(UnreadReason::Outdated));
    assert_eq!(waits(&mut quotas, &reset()), [0.25]);

    let mut add_on = WatchState::new(Kind::NodePool);
    add_on.failed(status(404), 0.0);
    add_on.restart("the connection was reset".to_owned());
    assert_eq!(add_on.unread_reason(1.0), Some(UnreadReason::Absent));
}

#[test]
fn a_watch_proves_nothing_after_a_gap() {
    // When a list that was requested at 0 ended, when the watch opened, and the watch's outcome.
    let cases = [
        (0.0, 20_000.0, Ok(())),
        (0.0, 23_000.0, Err(WatchError::Unwatched)),
        (60_000.0, 61_000.0, Ok(())),
    ];
    for (listed_at, opened_at, outcome) in cases {
        let mut pods = WatchState::new(Kind::Pod);
        pods.listed("1".to_owned(), 0.0, listed_at);
        let ended_at = opened_at + 1000.0;
        assert_eq!(pods.ended("1", opened_at, ended_at), outcome);
        assert_eq!(pods.is_live(ended_at), outcome.is_ok());
    }
}

#[test]
fn after_a_refusal_only_the_end_of_a_watch_makes_it_live() {
    let mut pods = listed(Kind::Pod);
    let throttled = WatchError::of_status(429, "", Verb::Watch, 3);
    assert_eq!(pods.failed(throttled, 0.5).wait, 3000.0);
    assert_eq!(pods.watch_seconds(3000.0), SHORT_WATCH_SECONDS);
    pods.event_received("2".to_owned(), 3100.0);
    assert!(!pods.is_live(3100.0));
    assert!(pods.ended("2", 3000.0, 3200.0).is_err());
    assert_eq!(
        (pods.ended("2", 4000.0, 5000.0), pods.is_live(5000.0)),
        (Ok(()), true)
    );
}

#[test]
fn serve_is_understood_by_its_reason_and_never_by_its_words() {
    let classify = |reason: &str| {
        WatchError::of_serve_reason(serde_json::from_value(reason.into()).unwrap(), "No")
    };
    assert_eq!(
        classify("SlotwiseWatchForbidden"),
        Some(WatchError::Forbidden(Verb::Watch))
    );
    assert!(matches!(
        classify("SlotwiseOriginNotAllowed"),
        Some(WatchError::Other {
            wait_seconds: 10,
            ..
        })
    ));
    assert!(classify("SlotwiseClusterUnreachable").is_some_and(|it| it.may_be_outage()));
    assert_eq!(classify("Forbidden"), None);
    assert_eq!(
        WatchError::of_status(403, "to `watch`, pass --allow-host", Verb::List, 0),
        WatchError::Forbidden(Verb::List)
    );
}

#[test]
fn an_older_api_version_is_used_until_the_server_drops_it() {
    let mut state = WatchState::new(Kind::ClusterQueue);
    assert!(!state.fall_back_after(&WatchError::Forbidden(Verb::List)));
    assert!(state.fall_back_after(&WatchError::Absent));
    state.listed("1".to_owned(), 0.0, 0.0);
    assert_eq!(state.resource().version, "v1beta1");
    assert!(!state.fall_back_after(&WatchError::Absent));
    state.failed(WatchError::Absent, 0.5);
    assert_eq!(
        (state.resource().version, state.version()),
        ("v1beta2", None)
    );
}
