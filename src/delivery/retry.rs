use std::time::Duration;

const FIRST_DELAY: Duration = Duration::from_secs(1);
const LONGEST_DELAY: Duration = Duration::from_secs(30 * 60);
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 3600);

/// How long to wait after a failed attempt, or None to give up. `jitter`, from 0 to 1, spreads
/// out deliveries that failed together.
pub(super) fn delay(attempts: i32, age: Duration, jitter: f64) -> Option<Duration> {
    let doubled = FIRST_DELAY * (1 << (attempts - 1).clamp(0, 16));
    (age < GIVE_UP_AFTER).then(|| doubled.min(LONGEST_DELAY).mul_f64(0.75 + jitter / 2.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_half_an_hour_and_stop_after_a_day() {
        let seconds =
            |attempts, jitter| delay(attempts, Duration::ZERO, jitter).unwrap().as_secs_f64();
        assert_eq!(
            [1, 2, 3, 12, 500].map(|attempts| seconds(attempts, 0.5)),
            [1.0, 2.0, 4.0, 1800.0, 1800.0]
        );
        assert_eq!([seconds(3, 0.0), seconds(3, 1.0)], [3.0, 5.0]);
        assert!(delay(60, Duration::from_secs(86_399), 0.5).is_some());
        assert_eq!(delay(60, Duration::from_secs(86_400), 0.5), None);
    }
}
