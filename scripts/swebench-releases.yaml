# Overrides for `arena import swebench`: four instances of SWE-bench Lite on the nearest source
# release, with no image. They need `python3.9` on the PATH.

"*":
  env: {PATH: ".venv/bin:$PATH", PYTHONPATH: "src:."}

django__django-16595:
  fetch: python3.9 -m pip download --quiet --no-deps --no-binary Django Django==4.1
  sha256: 032f8a6fc7cf05ccd1214e4a2e21dfcd6a23b9d575c6573cacc8c67828dbe642
  setup: python3.9 -m venv .venv && .venv/bin/pip install --quiet asgiref==3.11.1 sqlparse==0.5.5

pallets__flask-5063:
  fetch: python3.9 -m pip download --quiet --no-deps --no-binary Flask Flask==2.2.2
  sha256: 642c450d19c4ad482f96729bd2a8f6d32554aa1e231f4f6b4e7e5264b16cca2b
  setup: >-
    python3.9 -m venv .venv && .venv/bin/pip install --quiet click==8.1.3 importlib-metadata==8.7.1
    itsdangerous==2.1.2 Jinja2==3.1.2 MarkupSafe==3.0.4 pytest==7.3.0 python-dotenv==1.2.1
    setuptools==65.7.0 Werkzeug==2.2.2

# The tree's own pytest runs its tests.
pytest-dev__pytest-7168:
  fetch: python3.9 -m pip download --quiet --no-deps --no-binary pytest pytest==5.4.1
  sha256: 84dde37075b8805f3d1f392cc47e38a0e59518fb46a431cfdaf7cf1ce805f970
  setup: >-
    python3.9 -m venv .venv && .venv/bin/pip install --quiet atomicwrites==1.4.1 attrs==23.1.0
    more-itertools==10.1.0 packaging==23.1 pluggy==0.13.1 py==1.11.0 setuptools==65.7.0 six==1.17.0
    wcwidth==0.9.6

sympy__sympy-24152:
  fetch: python3.9 -m pip download --quiet --no-deps --no-binary sympy sympy==1.11.1
  sha256: e32380dce63cb7c0108ed525570092fd45168bdae2faa17e528221ef72e88658
  setup: python3.9 -m venv .venv && .venv/bin/pip install --quiet mpmath==1.3.0
  # The release has no bin/test.
  test: python -c 'import sympy, sys; sys.exit(not sympy.test(*sys.argv[1:]))' {tests}
