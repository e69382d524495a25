# Each test_*.py runs programs under the built program's preload sensor.
add_python_tests(preload_ preload PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli)
