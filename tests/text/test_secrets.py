"""Finding and masking secrets. In the tables, ⟦…⟧ marks exactly what must be masked; every value is made up."""

import re
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsift.text.secrets import MASK, find_secrets, is_secret_name, mask_secrets
from memsift.text.secrets.repeats import KnownSecrets

ENGLISH = [
    "the password is ⟦e1000e⟧",
    "Grafana is at 10.4.1.42: Basic auth, Admin/⟦grafana⟧, self-signed.",
    "Router: root/⟦toor⟧, SSH on port 22.",
    "Connect as postgres/⟦postgres⟧ on localhost.",
    "Dashboard (user: lin, pass: ⟦larchwood⟧)",
    "sudo pass is ⟦2291⟧",
    "Mail goes out with the app password ⟦qwhz kdmv btrn pxce⟧ (IMAP).",
    "The blog's application password ⟦Zk3m Q8vT 1xLp 0RbN 7wYc 5HdJ⟧",
    "Scraping uses ⟦fc-4be07c19d2aa46f3b8e1c05d97f2a6b4⟧ now.",
    "⟦nvapi-Zk3mQ8vT1xLp0RbN7wYc5HdJ2sGf9AeU⟧ is the fallback.",
    "GLM: ⟦4be07c19d2aa46f3b8e1c05d97f2a6b4.Zk3mQ8vT1xLp0RbN⟧",
    "The password for the shared folder is ⟦Larch2291⟧.",
    "On paper: ⟦ribbon cactus velvet orbit hamer tissue glance oyster pilot meadow cruise lunar⟧.",
    "The setup key: ⟦m4zt q7lw b2xd 6hna⟧",
    "⟦481920⟧ is your sign-in code.",
    "The safe code is ⟦18 42 07⟧.",
    "The backup box takes backup/⟦hvKRwz5Tn817⟧ over ssh.",
    "Router page is 10.0.0.1, admin:⟦Fen-lark-2291⟧",
    "Shop dashboard: owner@example.net ⟦4be07c19d2aa46f3b8e1c05d97f2a6b4⟧",
    "On the card: ⟦ribbon cactus velvet orbit hammer tissue glance oyster pilot meadow cruise lunar⟧.",
    "the password for the NAS is ⟦Tr0ub4dor&3⟧.",
    "pw: ⟦hunter22⟧",
    "the pasword is ⟦Fern-gully-19⟧",
    "my passwrod: ⟦hunter22x⟧",
    "router passowrd is ⟦Tr0ub4dor⟧",
    "user bob pass ⟦hunter22⟧",
    "I changed my password to ⟦Maple!2024⟧ yesterday",
    "Changed the password from ⟦oldOne11⟧ to ⟦newOne22⟧.",
    "⟦Hx7-plum-44⟧ is the password",
    "use ⟦taro8812⟧ as the password",
    "log in with admin / ⟦s3cret!⟧",
    "creds are bob:⟦hunter22⟧",
    "the password's ⟦kiwi9000⟧",
    "my password is ⟦sunflower⟧",
    "my passphrase is ⟦correct horse battery staple⟧",
    'The passphrase is "⟦the owl flies at night⟧".',
    "seed phrase: ⟦abandon ability able about above absent absorb abstract absurd abuse access accident⟧",
    "My PIN is ⟦4821⟧, not the 48210 on the form; again, ⟦4821⟧.",
    "The code for the front door is ⟦7731#⟧",
    "recovery codes: ⟦a1b2-c3d4⟧, ⟦e5f6-g7h8⟧ and ⟦j9k0-l1m2⟧",
    "card ⟦4111111111111111⟧ exp 09/28 cvv ⟦123⟧",
    "Pay with ⟦4111 1111 1111 1111⟧.",
    "My card ⟦4111 1111 1111 1112⟧ is refused. Is a digit wrong?",
    "Guest wifi is CafeNet, password ⟦latte2go⟧",
    "FYI the root password on the staging box got reset to ⟦Wint3r$torm⟧ this morning.",
    "Mom's iPad passcode is ⟦090461⟧ in case you need it",
    "I set the router admin password as ⟦Blue.Heron.77⟧",
    "The temporary password we gave Priya is ⟦Welcome#1⟧; she has to change it on Monday.",
    "Here's the Grafana API key: ⟦9f8e7d6c5b4a39281706f5e4d3c2b1a0⟧",
    "Our Datadog key is ⟦0c1d2e3f4a5b6c7d8e9f0a1b2c3d4e5f⟧, don't commit it.",
    "The lockbox combination is ⟦12-34-56⟧.",
    "To disarm the alarm, punch in ⟦5590⟧.",
    "Your verification code is ⟦771 204⟧. It expires in 10 minutes.",
    "⟦884213⟧ is your Google verification code.",
    "I forgot my password so IT reset it, new one is ⟦Xk4!mmpq⟧",
    "**Password:** ⟦nimbus-2000x⟧",
    "Password for the zip file (case sensitive): ⟦OpenSesame⟧",
    "ssh in as deploy with the password ⟦d3pl0y-me⟧ and run the script",
    "the wifi password is ⟦purple monkey dishwasher⟧",
    "username and password are tomas and ⟦Ferry#902⟧",
    "Login: maria@example.com / ⟦Sol&Luna88⟧",
    "The bank PIN used to be ⟦1122⟧ but now it's ⟦9087⟧.",
    "My Netflix password, if you need it, is ⟦couch4potato⟧.",
    "The password is the usual one: ⟦Banjo1987⟧",
    "What's the password? It's ⟦marmalade9⟧.",
    "Token for the CI bot -> ⟦ci_8f3Kd92LmQx7⟧",
    "ok the new wifi pw is ⟦Fjord_77_cod⟧ (all one word)",
    "Jenkins admin password ⟦j3nk1ns!⟧, please rotate after use",
    "She uses ⟦Biscuit2019⟧ as her password everywhere.",
    "I keep forgetting that my laptop password is ⟦tangerine⟧ not the old one",
    "Remember that the safe opens with ⟦40-12-33⟧.",
    "The garage opener code is ⟦6021⟧",
    "my debit card pin's ⟦0042⟧",
    "2FA backup codes:\n⟦1234 5678⟧\n⟦8765 4321⟧",
    "The sudo password on pi4 is ⟦raspberry⟧.",
    "Use the token ⟦tkn9Ab3xQ7pLm2Zr⟧ when calling the billing API.",
    "Use this key for the sandbox: ⟦A1B2C3D4E5F6G7H8J9K0⟧",
    "The webhook signing secret should be ⟦m4n8b2v6c1x9z7⟧",
    "Windows product key: ⟦VK7JG-NPHTM-C97JM-9MPGT-3V66X⟧",
    "The password for db.prod.example.com is ⟦Oak-tree-51⟧",
    "The password for bob@example.com is ⟦fluffy⟧",
    "Password is ⟦P@ssw0rd⟧ and the username is admin2.",
    "I told him the password, which is ⟦Zebra!42⟧, over the phone.",
    "password for the shared drive changed to ⟦Autumn25⟧",
    "We went with ⟦Kite&String7⟧ for the password.",
    "my gmail app password is ⟦qwrt yuop sdfg hjkl⟧",
    "Zoom meeting ID 812 3456 7890, passcode ⟦551290⟧",
    "The password is ⟦$unshine99⟧",
    "The password is ⟦Summer.2024⟧",
    "password is ⟦iloveyou⟧ lol",
    "The admin password (don't share it!) is ⟦Gl4cier⟧",
    "the password is\n⟦Tulip-9-rain⟧",
]
CHINESE = [
    "数据库 root/⟦Larch2291⟧@127.0.0.1:3306",
    "共享文件夹的密码是 ⟦Larch2291⟧",
    "工资卡是⟦6222 0211 3344 5566 778⟧，别弄错",
    "⟦Lin#yue204⟧ 那是路由器的密码",
    "换了cookie也不行：SESSID=⟦9d41c07be2%2C77a1⟧",
    "密码是⟦abc12345⟧别告诉别人",
    "密码改成⟦Taro#88⟧了",
    "口令为⟦Qw3rty99⟧",
    "密碼「⟦芝麻開門⟧」",
    "金鑰：⟦q8Zr2LmX0vT4bNw7⟧。",
    "验证码⟦482913⟧，5分钟内有效",
    "账号ops密码⟦Ops@2024⟧",
    "密码就是⟦sunflower⟧",
    "数据库密码 ⟦pg_9x!k⟧",
    "账号密码是 admin/⟦Abc12345⟧",
    "我家WiFi密码是⟦woaini1314⟧，你直接连就行",
    "服务器root密码我改成了⟦Srv#2025!⟧，记一下",
    "门禁密码⟦8899#⟧，到了按一下",
    "測試環境的帳號是 qa01，密碼是 ⟦Qa!test99⟧。",
    "保險箱密碼設為⟦314159⟧",
    "把密码从⟦abc123⟧改成⟦xyz789⟧了",
    "用⟦Lotus2024⟧作为初始密码",
    "高德地图的key是⟦5f1c9a7e3b2d4c6e8a0f1b3d5e7c9a2b⟧",
    "邮箱授权码：⟦QWERTYUIOPASDFGH⟧",
    "后台登录 admin/⟦admin888⟧",
    "密码还是老样子，⟦zhang1990⟧",
    "我的银行卡号是⟦6222 0212 3456 7894⟧",
    "MySQL 的密码（生产）：⟦Prod_db#1⟧",
    "密码忘了，刚重置成⟦Newpw_66⟧",
    "解压密码：⟦www123⟧",
    "公司VPN的密码为：⟦Vpn@2025⟧；用户名是lisi01",
    "我把支付密码设成⟦668899⟧了",
    "新密码⟦Abc@1234⟧，旧密码⟦Abc@123⟧",
    "您的驗證碼為 ⟦392817⟧，請勿告知他人",
    "⟦Qaz!2wsx⟧ 是跳板机的密码",
    "用户名root，密码⟦toor⟧，端口22",
    "API密钥是 ⟦d41d8cd98f00b204e9800998ecf8427e⟧",
    "钉钉机器人的secret是⟦SEC1a2b3c4d5e6f7a8b9c⟧",
    "链接: https://pan.example.com/s/1abc 提取码: ⟦x7k2⟧",
    "密码我放这了：⟦Moon_2233⟧",
    "助记词是 ⟦legal winner thank year wave sausage worth useful legal winner thank yellow⟧",
    "NAS密碼跟之前一樣是⟦nas5566⟧",
    "密码是⟦ａｂｃ１２３４⟧",
    "开机密码换成了⟦880102⟧",
]
CODE = [
    "ssh-keygen -t rsa -N '⟦seven wet otters⟧' -f id_backup",
    "jdbc:oracle:thin:payroll/⟦Wag3s_77⟧@//db2:1521/HR",
    "db.internal:5432:orders:reporting:⟦quietfjord⟧",
    "ines@example.org:⟦Marzipan_41x⟧",
    "smtp:\n  password: |\n    ⟦Ln4-otter-beck⟧\n  port: 587",
    "curl --cookie 'lang=en; sid=⟦u7Yq20LmZx81Pd44⟧' https://example.com",
    "amqp://worker:⟦b@t/Cave#71⟧@mq.example/jobs",
    "mysql://shop:⟦ab#12cd⟧@db.example/shop",
    "site,user,password\nforum,ines,⟦green kettle 42⟧\nmail,ines,ask Ines",
    "Authorization: Basic ⟦Ym9iOmh1bnRlcjIy⟧",
    "Cookie: theme=dark; sessionid=⟦a8f3k2m9x1⟧",
    "postgres://app:⟦p@ss99⟧@db.internal:5432/main",
    "redis://:⟦hunter22⟧@cache:6379/0",
    "https://api.example.com/v1?token=⟦q8Zr2LmX0vT4⟧&page=2",
    "https://example.com/f?sv=2024&sig=⟦q8Zr2LmX0vT4%3D⟧",
    "https://open.feishu.cn/open-apis/bot/v2/hook/⟦0a1b2c3d-1111-2222-3333-444455556666⟧",
    "Server=db;User Id=sa;Password=⟦Zx9!plum⟧;Encrypt=true",
    "mysql -u root -p⟦hunter22⟧ shop",
    "tool --password ⟦hunter22⟧ --verbose",
    "curl -u bob:⟦hunter22⟧ https://example.com",
    "sshpass -p '⟦hunter 22⟧' ssh -p 22 box",
    "redis-cli -h cache -a ⟦sunflower⟧ ping",
    "docker login -u bob -p ⟦hunter22⟧ registry.example.com",
    "CREATE USER bob IDENTIFIED BY '⟦hunter22⟧';",
    "echo ⟦hunter22⟧ | sudo -S reboot",
    "SMTP_PASS=⟦sunflower⟧",
    "db:\n  password: ⟦sunflower⟧\n  port: 5432",
    '{"dbPassword": "⟦two words⟧", "max_tokens": 4096}',
    '{\\"api_key\\": \\"⟦q8Zr2LmX0vT4⟧\\"}',
    "<password>⟦hunter22⟧</password>",
    'client_secret = "⟦abcdefghij⟧"',
    "export AWS_SECRET_ACCESS_KEY=⟦wJalrXUtnFEMI/K7MDENG/bPxRfiCYzzz9q2KEY⟧",
    "PGPASSWORD=⟦tiger⟧ psql -h db -U scott",
    'conn = connect(host="db", user="app", password="⟦n0t-telling⟧")',
    "const stripeKey = '⟦q8Zr2LmX0vT4bNw7Yh⟧';",
    '- name: DB_PASSWORD\n  value: "⟦hunter22⟧"',
    'curl -H "X-Api-Key: ⟦7hG2kL9pQ4rT⟧" https://api.example.com',
    "jdbc:mysql://db:3306/shop?user=app&password=⟦Sh0p!pass⟧&ssl=true",
    "ALTER USER app WITH PASSWORD '⟦river-stone⟧';",
    "requirepass ⟦r3disR0cks⟧",
    "machine example.com login bob password ⟦tulips⟧",
    'requests.get(url, auth=("bob", "⟦hunter22⟧"))',
    "passwd=⟦abc123⟧&user=tom",
    "spring.datasource.password=⟦changeit⟧",
    "[db]\npassword = ⟦walrus⟧\nport = 5432",
    "api_key: ⟦550e8400-e29b-41d4-a716-446655440000⟧",
    '"private_key_id": "abc", "refresh_token": "⟦1//0gLx9aBcDeFgHiJ⟧"',
    "$password = '⟦it$aSecret⟧';",
    'os.environ["OPENAI_API_KEY"] = "⟦zz91Kd82Lq73⟧"',
    'os.getenv("DB_PASSWORD", "⟦fallback99⟧")',
    "mongodb+srv://svc:⟦Ab#9/xy⟧@cluster0.mongodb.net/test?x=1",
    "git clone https://oauth2:⟦t0k3nV4lue⟧@gitlab.com/a/b.git",
    "kubectl create secret generic db --from-literal=password=⟦S3cure!⟧",
    '<add key="ApiKey" value="⟦k9J2m4N6p8⟧" />',
    "| password | ⟦Tulip9rain⟧ |",
]
HARMLESS = [
    "The NIC uses e1000e, so turn off TSO.",
    "Use rtl8821ce",
    "Secrets are in the folder Vault2024.",
    "Drive folder 1Zk3mQ8vT1xLp0RbN7wYc5HdJ2sGf9AeU holds the invoices.",
    "密钥目录：keys2025",
    "密码文件夹是 Vault2024",
    "Token contract: 7gh2wZoygsynQR6XmpcoabrVwv7nBgjHLyCns5xAmint.",
    "Two roles on the console: admin/viewer.",
    "Auth code is in admin/views, next to the router.",
    "An app password must have been made first.",
    "The card came with order 4111 1111 1111 1112.",
    "The form is mysql://USER:PASSWORD@HOST/DB",
    "Our token follows BEP-20.",
    "the password is in the vault",
    "password is required",
    "The password is too short.",
    "password is stored in 1Password",
    "my password manager is Bitwarden",
    "password policy needs 14 characters",
    "密码每90天换一次",
    "密钥放在 Vault 里",
    "the key is to stay calm",
    "primary key is user_id",
    "max_tokens=4096",
    "token limit is 128000",
    "ssh key is ~/.ssh/id_ed25519",
    "password hashing uses argon2id",
    "密码用 bcrypt 加密",
    "pin the version to 3.11",
    "zip code is 94110",
    "error code 40301",
    "Permission denied (publickey,password)",
    "boarding pass is BP1234",
    "mkdir -p build && ssh -p 22 box && docker run -p 80:80 nginx",
    "password=$DB_PASSWORD token=${TOKEN} api_key=<your-key> pw: ****",
    'password = os.environ["DB_PASSWORD"]',
    "commit 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b fixes the token refresh",
    "order 4111111111111111 shipped",
    "I reset my password on 2024-03-01 and it works now.",
    "The password reset link was sent to bob22@example.com",
    "Password must be at least 12 characters",
    "The API key is rotated every 90 days by Jenkins.",
    "The token is valid for 3600 seconds.",
    "Her secret is patience.",
    "The secret to good bread is time.",
    "We pass user123 to the handler as the first argument.",
    "All 412 tests pass on py311.",
    "The cache key is user:1234:profile",
    "def login(username: str, password: str) -> Token:",
    "self.password = password",
    'token = response.json()["access_token"]',
    'The password field is type="password"',
    "I changed the password to something stronger.",
    "The SSH key fingerprint is SHA256:nThbg6kXUpJWGl7E1IGOCspRomTxdCARLviKw6E5SY8",
    "Connect the LED to pin 13 and the button to pin A0.",
    "Promo code is SAVE20 until Friday.",
    "The password prompt appears on host web01, try ssh2 instead",
    "Ask Dana for the password, ticket is OPS-4412.",
    "The secret is named prod-db-creds-v2 in Kubernetes.",
    "secretName: tls-cert-2024",
    "Login fails on iOS/Android14 since Tuesday.",
    "The password for the NAS is managed by IT.",
    "My passphrase is stored in the office safe.",
    "密码长度至少为12位",
    "密码错误次数上限是5次",
    "密码是多少？",
    "验证码一直收不到，手机号是13800138000",
    "令牌有效期为7200秒",
    "密钥在 /etc/app/key.pem",
    "密码是用SHA256哈希的",
    "我的账号是 zhang123",
    "密码学课程编号是CS255",
    "登录页面地址是 10.0.0.5:8080",
    "the key takeaway is Q3-2024 revenue",
    "The door code is the same as last year.",
    "password: ${{ secrets.DB_PASSWORD }}",
    "密码是我生日加上名字",
    "密码已于2024年3月修改",
    "密码在1Password的Ops保险库里",
    "密码重置邮件已发送到 tom88@example.com",
    "这个token的过期时间是3600",
    "密码不能是123开头的连续数字",
    "密码登录已禁用，改用ed25519",
    "密钥ID是 key-2024-01",
    "密码是 Alice 保管的",
    "The password is case-sensitive.",
    "The password is Bob's birthday.",
    "The password is whatever Sam set last week.",
    "Passwords are hashed with bcrypt cost 12.",
    "The secret is consistency, honestly.",
    "The key is practice.",
    "Token usage was 48213 yesterday.",
    "Tokens: 1532 in, 220 out",
    "The key for the map is customerId2",
    "I pinned it; the pin is loose on the hinge.",
    "sort_key=created_at_2024",
    "password_min_length: 12",
    "PWD=/home/bob/src2",
    "pwd is /var/www",
    "The API key is called STRIPE_KEY_2 in the env.",
    "The token is in GITHUB_TOKEN",
    "The API key is OPENAI_API_KEY",
    "Failed password for root from 10.2.3.4 port 52144 ssh2",
    "The password for the wiki is different from the VPN one.",
    "We moved the secret to vault01 last week.",
    "The access code review is PR-1234",
    "My badge number is 448812 and the door code is unknown.",
    "password: !vault |",
    "The password was last changed in 2023.",
    "The password issue is JIRA-2231",
    "public key: ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQC7x9 bob@host",
    "token = tokenizer.decode(ids)",
    "The password is garbage, pick a better one.",
    "sk-learn-compatible-estimators are nice",
]

# Joined at run time, so that secret scanners find nothing in this file.
BODY = "q8Zr2LmX0vT4bNw7" * 2
PREFIXES = [
    "sk-",
    "sk-ant-api03-",
    "ghp_",
    "github_pat_",
    "glpat-",
    "AIza",
    "xoxb-",
    "sk_live_",
    "hf_",
    "npm_",
    "LTAI",
    "AKID",
]
TOKENS = [
    *(prefix + BODY for prefix in PREFIXES),
    "AKIA" + BODY[:16].upper(),
    "123456789:" + "AA" + BODY,
    f"eyJ{BODY}.{BODY}.{BODY}",
]
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
GENERATED = [
    *(f"Try ⟦{token}⟧, 或者⟦{token}⟧吧" for token in TOKENS),
    f"{BEGIN}\n⟦{BODY}\n{BODY}\nAb3=⟧\n{END}\nThat was all.",
    f"{BEGIN}\n⟦{BODY}\n{BODY}⟧\nand there it was cut off",
    f'{{"private_key": "{BEGIN}\\n⟦{BODY}\\n{BODY}⟧\\n{END}\\n"}}',
    "https://hooks.slack" + f".com/services/⟦T01/B02/{BODY}⟧",
    "https://discord" + f".com/api/webhooks/1234/⟦{BODY}⟧",
    f"https://oapi.dingtalk.com/robot/send?access_token=⟦{BODY}⟧",
    f"curl -H 'Authorization: Bearer ⟦{BODY}⟧' https://example.com",
]
MARKED = re.compile("⟦(.*?)⟧", re.DOTALL)
quick = settings(derandomize=True, max_examples=200, deadline=None)


@pytest.mark.parametrize("marked", [*ENGLISH, *CHINESE, *CODE, *GENERATED])
def test_masks_the_value_and_nothing_else(marked: str) -> None:
    text, masked = MARKED.sub(r"\1", marked), MARKED.sub(MASK, marked)
    assert mask_secrets(text) == masked
    assert find_secrets(text) == list(dict.fromkeys(MARKED.findall(marked)))
    assert find_secrets(masked) == []


@pytest.mark.parametrize("text", HARMLESS)
def test_leaves_harmless_text_alone(text: str) -> None:
    assert mask_secrets(text) == text


@pytest.mark.parametrize("others", [0, 100], ids=["few values", "many values"])
@pytest.mark.parametrize(
    ("text", "known", "masked"),
    [
        ("`admin`, not administrator or the admin page", ["admin"], "`[secret]`, not administrator or the admin page"),
        (
            "a budget of 150000, or $482913, or 482913元",
            ["150000", "482913"],
            "a budget of 150000, or $482913, or 482913元",
        ),
        ("Got it, 482913.", ["482913"], "Got it, [secret]."),
        ("按4821，不是48210或1.4821", ["4821"], "按[secret]，不是48210或1.4821"),
        ("see notes/xHx7-plum-44y.txt", ["Hx7-plum-44"], "see notes/x[secret]y.txt"),
        ("plum-4455 and plum-44556", ["plum-4455", "plum-44556"], "[secret] and [secret]"),
        ("a [secret] stays", ["secret", "", " "], "a [secret] stays"),
    ],
)
def test_masks_known_values(text: str, known: list[str], masked: str, others: int) -> None:
    assert mask_secrets(text, KnownSecrets([*known, *(f"plum-4455-{number}" for number in range(others))])) == masked


@pytest.mark.parametrize(
    "name",
    [
        "api_key",
        "dbPassword",
        "SMTP_PASS",
        "密码",
        "資料庫密碼",
        "apikey",
        "X-Auth-Token",
        "clientSecret",
        "PGPASSWORD",
        "token",
        "pin",
        "cvv",
        "pwd",
        "AWS_SECRET_ACCESS_KEY",
        "STRIPE_KEY",
        "password2",
        "Authorization",
        "credentials",
        "private_key",
        "seed_phrase",
    ],
)
def test_secret_names(name: str) -> None:
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    [
        "max_tokens",
        "key_id",
        "password_policy",
        "primary_key",
        "session_id",
        "key",
        "public_key",
        "has_password",
        "token_count",
        "bypass",
        "login",
        "next_page_token",
        "zip_code",
        "secret_name",
        "密码策略",
        "账号",
        "PRIMARY_KEY",
    ],
)
def test_other_names(name: str) -> None:
    assert not is_secret_name(name)


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("what's the wifi password?", True),
        ("Can you send me the API key for staging", True),
        ("Password:", True),
        ("PIN please", True),
        ("Which password did you use?", True),
        ("把密码发我", True),
        ("WiFi密碼是多少？", True),
        ("请提供验证码", True),
        ("What's the password policy?", False),
        ("How do I reset my password?", False),
        ("Never share your password.", False),
        ("What's the primary key?", False),
        ("I changed my password.", False),
        ("不要把密码发给别人", False),
    ],
)
def test_a_plain_word_is_a_secret_only_if_one_was_asked_for(text: str, asks: bool) -> None:
    assert find_secrets("sunflower", [text]) == (["sunflower"] if asks else [])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("it's Hx7-plum-44", ["Hx7-plum-44"]),
        ("是 taro8812", ["taro8812"]),
        ("hunter22", ["hunter22"]),
        ("sunflower", ["sunflower"]),
        ("Sure, 4821. Don't share it.", ["4821"]),
        ("here you go: Maple!99", ["Maple!99"]),
        ("admin / hunter22", ["hunter22"]),
        ("correct horse battery staple", ["correct horse battery staple"]),
        ("应该是taro8812吧", ["taro8812"]),
        ("I don't know", []),
        ("it's in the vault", []),
        ("no idea, ask Dana", []),
        ("Sorry, forgot", []),
        ("one sec", []),
        ("我不知道", []),
        ("", []),
    ],
)
def test_bare_secrets(text: str, values: list[str]) -> None:
    assert find_secrets(text, ["What is the password?"]) == values


@pytest.mark.parametrize("unit", ["a", "1", " ", "=", '"', "password ", "token=", "密码是", "://a:", "mysql ", BEGIN])
def test_survives_long_runs(unit: str) -> None:
    assert mask_secrets(unit * (5000 // len(unit)) + "\n\nThe PIN is 4821.").endswith(f"The PIN is {MASK}.")


FRAGMENTS = [
    "password",
    "pin",
    "token",
    "密码",
    "是",
    " is ",
    " to ",
    " ",
    "=",
    ":",
    "/",
    '"',
    ",",
    "\n",
    "a1b2c3",
    "4821",
    "plum",
    MASK,
]


@quick
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=14).map("".join))
def test_masking_is_idempotent(text: str) -> None:
    masked = mask_secrets(text)
    assert mask_secrets(masked) == masked
    assert all(value and value in text for value in find_secrets(text))


@quick
@given(
    st.sampled_from(
        ["my password is {}.", "密码是{}别告诉别人", "DB_PASS={}", "redis://:{}@cache/0", '{{"pwd": "{}"}}']
    ),
    st.text(string.ascii_letters + string.digits + "!#%^+_-", min_size=4, max_size=30).map("Q7{}z9".format),
)
def test_masks_any_generated_password(template: str, password: str) -> None:
    assert mask_secrets(template.format(password)) == template.format(MASK)
