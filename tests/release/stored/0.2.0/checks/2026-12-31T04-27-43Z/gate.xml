<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="evenhand check" tests="1" failures="0" errors="0">
  <testsuite name="loans" tests="1" failures="0" errors="0">
    <testcase classname="loans" name="harmful findings">
      <system-out>No harmful finding.</system-out>
    </testcase>
    <system-out />
  </testsuite>
</testsuites>
