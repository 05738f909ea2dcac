//! Counts, extremes and compensated sums.

use tensorwire::codec::{Format, Limits, Summary, Target};

use crate::support::{reading, run_with};

fn summary(literal: &str) -> Summary {
    let plan = reading(Format::Literal, "", Target::Summary);
    let [whole, cut] = [0, 1].map(|cut| {
        run_with(&plan, Limits::default(), &[], literal.as_bytes(), cut).unwrap().1.summary().unwrap()
    });
    assert_eq!(whole, cut);
    whole
}

#[test]
fn the_trace_and_the_sum_lose_no_small_terms() {
    let diagonal =
        summary("tensor(x[4],y[4]):{{x:0,y:0}:1e16,{x:1,y:1}:1,{x:2,y:2}:1,{x:3,y:3}:-1e16,{x:0,y:1}:5}");
    assert_eq!((diagonal.trace, diagonal.sum, diagonal.zero_count), (Some(2.0), Some(7.0), 11));
    assert_eq!(summary("tensor(x[5]):[1e308, 1e308, 3, -1e308, -1e308]").sum, Some(3.0));
    assert_eq!(summary("tensor(x[2]):[1e308, 1e308]").sum, Some(f64::INFINITY));
}

#[test]
fn only_a_square_dense_matrix_has_a_trace() {
    assert_eq!(summary("tensor<int8>(y[2],x[2]):[[1,2],[3,4]]").trace, Some(5.0));
    assert_eq!(summary("tensor(x[2],y[2]):[[Infinity,2],[3,4]]").trace, Some(f64::INFINITY));
    for other in
        ["tensor(x[1],y[2]):[1,2]", "tensor(x[1]):[1]", "tensor(k{},x[1],y[1]):{a:[1]}", "tensor(a{},b{}):{}"]
    {
        assert_eq!(summary(other).trace, None);
    }
}

#[test]
fn non_finite_cells_are_counted_and_left_out() {
    let figures = |literal| {
        let Summary {
            cell_count,
            block_count,
            nan_count,
            infinite_count,
            zero_count,
            min,
            max,
            sum,
            trace,
            ..
        } = summary(literal);
        ([cell_count, block_count, nan_count, infinite_count, zero_count], [min, max, sum, trace])
    };
    assert_eq!(
        figures("tensor<float>(k{},x[3]):{a:[NaN, -2, Infinity], b:[-0.0, 5, -Infinity]}"),
        ([6, 2, 1, 2, 1], [Some(-2.0), Some(5.0), Some(3.0), None])
    );
    assert_eq!(figures("tensor(x[1]):[NaN]"), ([1, 1, 1, 0, 0], [None; 4]));
    assert_eq!(summary("tensor(k{}):{}"), Summary::default());
}
