//! The T1 input format.

use crate::common::{Folder, complaint, json};
use crate::project::{names, statuses};
use serde_json::{Value, json};

const KERNEL: &str = "#define WIDTH 4096
__constant__ float weights[2];
extern \"C\" __global__ void smooth(float *y, const float *x, const float *unused, int n) {
    #pragma unroll loop_unroll_factor_i
    for (int item = 0; item < items; item++) {
        const int i = (blockIdx.x * block_size_x + threadIdx.x) * items + item;
        if (i < WIDTH && i < n) y[i] = weights[0] * x[i] + weights[1] * x[i + 1] + (flawed ? 1 : 0);
    }
}";
const TUNE: &str = "tune t.json --device cpu --max-time 0.02 -D ProblemSize=100 -D WIDTH=100";

fn file() -> Value {
    json!({
        "General": {"BenchmarkName": "smoothing"},
        "ConfigurationSpace": {
            "TuningParameters": [
                {"Name": "block_size_x", "Type": "int", "Values": "[2**i for i in range(4, 6)]", "Default": 32},
                {"Name": "items", "Type": "int", "Values": "[1, 3]"},
                {"Name": "loop_unroll_factor_i", "Type": "int", "Values": [0]},
                {"Name": "flawed", "Type": "bool", "Values": "[False, True]"},
            ],
            "Conditions": [{"Expression": "not flawed or (items in [3] and 16 < block_size_x <= 32)", "Parameters": []}],
        },
        "KernelSpecification": {
            "Language": "CUDA", "KernelName": "smooth", "KernelFile": "k.cu", "CompilerOptions": ["-std=c++11"],
            "LocalSize": {"X": "block_size_x", "Y": "1"}, "GlobalSize": {"X": "999999"},
            "ProblemSize": [4096], "GridDivX": ["block_size_x", "items"],
            "Arguments": [
                {"Name": "y", "Type": "float", "MemoryType": "Vector", "FillType": "Constant", "FillValue": 0.0, "Size": "ProblemSize[0]"},
                {"Name": "x", "Type": "float", "MemoryType": "Vector", "FillType": "Constant", "FillValue": 2, "Size": "ProblemSize[0] + max(items)"},
                {"Name": "weights", "Type": "float", "MemoryType": "Vector", "MemType": "Constant", "FillType": "Constant", "FillValue": 1.5, "Size": 2},
                {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 4096},
            ],
            "ReferenceArguments": [{"Name": "r", "TargetName": "y", "FillType": "Constant", "FillValue": 6}],
        },
    })
}

fn project(file: &Value) -> Folder {
    Folder::with(&[("t.json", &file.to_string()), ("k.cu", "#error the port comes first"), ("k.cu.hip", KERNEL)])
}

#[test]
fn a_file_is_tuned_with_its_grid_constants_conditions_and_reference() {
    let report = json(&mut project(&file()).run(TUNE));
    assert_eq!(statuses(&report).replace("slower", "ok"), "ok ok ok ok wrong");
    assert_eq!(names(&report)[4], "block_size_x=32 items=3 loop_unroll_factor_i=0 flawed=1");
    assert_eq!(
        (&report["best"]["params"]["flawed"], &report["best"]["check"]["elements"]),
        (&json!(false), &json!(100))
    );
}

#[test]
fn its_budget_counts_unless_the_command_has_one() {
    let mut file = file();
    file["Budget"] = json!([{"Type": "ConfigurationFraction", "BudgetValue": 0.5}]);
    let folder = project(&file);
    assert_eq!(names(&json(&mut folder.run(TUNE))).len(), 3);
    assert_eq!(names(&json(&mut folder.run(&format!("{TUNE} --trials 4")))).len(), 4);
}

#[test]
fn nothing_in_it_is_run_and_a_mistake_is_placed() {
    for (place, value, cause) in [
        (
            "/ConfigurationSpace/TuningParameters/1/Values",
            "[__import__('os').system('touch ran')]",
            "TuningParameters[1].Values",
        ),
        ("/ConfigurationSpace/TuningParameters/1/Values", "list(range(10**12))", "TuningParameters[1].Values"),
        ("/ConfigurationSpace/TuningParameters/1/Values", "np.arange(4)", "NumPy is not run"),
        ("/ConfigurationSpace/Conditions/0/Expression", "open('ran', 'w')", "Conditions[0]"),
        ("/KernelSpecification/Arguments/0/Size", "open('ran', 'w')", "Arguments[0]"),
        ("/KernelSpecification/Arguments/0/FillType", "Script", "Arguments[0].FillType"),
        ("/KernelSpecification/CompilerOptions/0", "-fplugin=./ran.so", "cannot pass"),
        ("/KernelSpecification/Language", "OpenCL", "Language"),
        ("/KernelSpecification/KernelFile", "absent.cu", "there is no absent.cu"),
    ] {
        let mut file = file();
        *file.pointer_mut(place).unwrap() = value.into();
        let folder = project(&file);
        let said = complaint(&mut folder.run(TUNE), 2);
        assert!(said.contains(cause) && !folder.path("ran").exists(), "{said}");
    }
}

#[test]
fn rules_under_another_name_and_a_fractional_size_are_refused() {
    let refusal = |file| complaint(&mut project(&file).run(TUNE), 2);
    let misspelt = serde_json::from_str(&file().to_string().replace("Conditions", "Condition")).unwrap();
    assert!(refusal(misspelt).contains("its rules are `Conditions`"));
    let mut fractional = file();
    fractional["KernelSpecification"]["ProblemSize"] = json!([255.5]);
    assert!(refusal(fractional).contains("ProblemSize[0]: it must be a whole number"));
}

#[test]
fn a_size_that_only_the_source_still_has_is_pointed_out() {
    let said = complaint(&mut project(&file()).run("run t.json --device cpu -n 1 -D ProblemSize=5000"), 1);
    assert!(said.contains("still has WIDTH=4096"), "{said}");
}
