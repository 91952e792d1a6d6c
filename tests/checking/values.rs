//! The rule of comparison, on outputs that are given outright.

use crate::common::{device, quick};
use hiptime::{BufferSpec, Check, Program, Step, Tolerances, report};

fn floats(dims: &str, values: impl IntoIterator<Item = f32>) -> BufferSpec {
    BufferSpec::from_bytes(
        format!("f32:{dims}").parse().unwrap(),
        values.into_iter().flat_map(f32::to_le_bytes).collect(),
    )
    .unwrap()
}

fn integers(values: &[i64]) -> BufferSpec {
    let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    BufferSpec::from_bytes(format!("i64:{}", values.len()).parse().unwrap(), bytes).unwrap()
}

/// The outputs are `y0`, `y1` and so on. Each pair is what one holds, and what it should.
fn check(pairs: Vec<(BufferSpec, BufferSpec)>, tolerances: Tolerances) -> (Check, String) {
    let mut program = Program::new("copies").tolerances(&tolerances);
    for (place, (actual, expected)) in pairs.into_iter().enumerate() {
        program.add_buffer(format!("x{place}"), actual).unwrap();
        program.add_step(Step::op("copy".parse().unwrap(), [format!("x{place}")], format!("y{place}"))).unwrap();
        program = program.expect(format!("y{place}"), expected);
    }
    let mut options = quick();
    options.runs = Some(1);
    let result = report(&device(), &program, &[options]).unwrap().results.remove(0);
    (result.check.unwrap(), result.error.unwrap_or_default())
}

/// How many of 64 x 64 values are wrong, if each is off by `error` times its size before scaling.
fn wrong(dims: &str, scale: impl Fn(usize, usize) -> f32, error: impl Fn(usize, usize) -> f32) -> u64 {
    let places = || (0..64).flat_map(|row| (0..64).map(move |column| (row, column)));
    let right = |(row, column): (usize, usize)| scale(row, column) * ((row * 64 + column) as f32 * 2.4).sin();
    let actual = places().map(|(row, column)| right((row, column)) + error(row, column));
    check(vec![(floats(dims, actual), floats(dims, places().map(right)))], Tolerances::default()).0.wrong
}

#[test]
fn huge_values_do_not_loosen_the_check_of_the_rest() {
    type Huge = fn(usize, usize) -> bool;
    let cases: [(&str, Huge); 5] = [
        ("64x64", |row, _| row == 7),
        ("64x64", |row, _| row > 3),
        ("64x64", |_, column| column == 7),
        ("4096", |row, _| row % 8 == 0),
        ("1024x4", |_, column| column % 4 == 0),
    ];
    for (dims, is_huge) in cases {
        let scale = |row, column| if is_huge(row, column) { 1e6 } else { 1.0 };
        let small = (0..4096).filter(|place| !is_huge(place / 64, place % 64)).count() as u64;
        assert_eq!(wrong(dims, scale, |row, column| 1e-5 * scale(row, column)), 0, "{dims}");
        assert_eq!(wrong(dims, scale, |_, _| 1e-2), small, "{dims}");
    }
}

#[test]
fn a_mask_does_not_loosen_it_even_where_it_is_most_of_a_row() {
    let masked = |error: f32| {
        let value = move |place: usize| if place % 64 > place / 64 { -1e9 } else { (place as f32).sin() + error };
        floats("64x64", (0..4096).map(value))
    };
    assert_eq!(check(vec![(masked(1e-2), masked(0.0))], Tolerances::default()).0.wrong, 64 * 65 / 2);
    assert_eq!(check(vec![(masked(1e-5), masked(0.0))], Tolerances::default()).0.wrong, 0);
}

#[test]
fn what_is_not_finite_must_be_so_in_the_same_place() {
    let right = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 2.0];
    let with = |place: usize, value| floats("2x2", (0..4).map(|own| if own == place { value } else { right[own] }));
    assert!(check(vec![(with(3, 2.0), floats("4", right))], Tolerances::default()).0.passed);
    for (place, value) in
        [(0, 1.0), (1, f32::NEG_INFINITY), (1, f32::MAX), (2, f32::NAN), (3, f32::NAN), (3, f32::INFINITY)]
    {
        let (check, _) = check(vec![(with(place, value), floats("4", right))], Tolerances::default().atol(1e30));
        assert_eq!((check.wrong, check.first_wrong.unwrap().index), (1, place as u64));
    }
}

#[test]
fn a_failure_says_where_and_by_how_much() {
    let pair = (floats("2x3", [1.0, 2.0, 3.0, 4.0, 5.5, 9.0]), floats("2x3", [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    let (check, error) = check(vec![pair], Tolerances::default());
    assert_eq!((check.elements, check.wrong, check.max_abs_error, check.max_rel_error), (6, 2, 3.0, 0.5));
    assert!(
        error.contains("2 of the 6 elements of `y0`") && error.contains("element 4 (at 1, 1) is 5.5, not 5.0"),
        "{error}"
    );
}

#[test]
fn integers_are_compared_as_integers_whatever_the_floats_may_be_off_by() {
    let large = (integers(&[(1 << 62) + 1, -5, 7]), integers(&[1 << 62, 5, 7]));
    let (found, error) = check(vec![large], Tolerances::default());
    assert!(
        found.wrong == 2
            && found.max_abs_error == 10.0
            && error.contains("4611686018427387905, not 4611686018427387904"),
        "{error}"
    );

    let (scores, places) = ((floats("1", [1.005]), floats("1", [1.0])), (integers(&[1003]), integers(&[1000])));
    let wrong_one = |pairs: &[&(BufferSpec, BufferSpec)], tolerances| {
        check(pairs.iter().map(|&pair| pair.clone()).collect(), tolerances).0.first_wrong.map(|element| element.buffer)
    };
    let loose = Tolerances::default().rtol(0.01);
    assert_eq!(wrong_one(&[&scores, &places], loose.clone()).as_deref(), Some("y1"));
    assert_eq!(wrong_one(&[&scores, &places], loose.clone().atol_of("y1", 3.0)), None);
    assert_eq!(wrong_one(&[&scores, &places], loose.clone().rtol_of("y0", 0.0)).as_deref(), Some("y0"));
    assert_eq!(wrong_one(&[&places], loose), None, "with no floats, it can only be meant for the integers");
}
